package app

import (
	"context"
	"fmt"
	"net"

	"github.com/likelock/likelock/app/connlimit"
	"github.com/likelock/likelock/app/metrics"
	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/write/relay"
)

// Monitoring is the flags of metrics.
type Monitoring struct {
	MetricsListen string `placeholder:"ADDR" help:"Address of Prometheus /metrics. Off unless set."`
	// Version is the build's, and is no flag.
	Version string `kong:"-"`
}

func (m *Monitoring) checkMonitoring() error {
	if _, _, err := net.SplitHostPort(m.MetricsListen); err != nil && m.MetricsListen != "" {
		return fmt.Errorf("--metrics-listen must be host:port, not %q", m.MetricsListen)
	}
	return nil
}

// monitor is what each layer reports to. While metrics are off its hooks are nil, and cost nothing.
type monitor struct {
	lockHooks lock.Hooks
	relay     relay.Hooks
	onBatch   func(size int)
	onReply   func(handler.Outcome)
	onDrop    func(connlimit.Limit)
	onRewind  func(data string, n int)
	onStale   func(copies int)
	// metrics is for the parts that not every server has.
	metrics  *metrics.Metrics
	webhooks feed.WebhookHooks
	// serve starts to answer scrapes.
	serve func(*limit.Breaker, *buffer.FlushScheduler)

	onIndexesMissing  func(indexes int)
	onKeywordsRemoved func(keywords int64)
}

// rewound counts n findings that PostgreSQL has gone back in time.
func (m monitor) rewound(data string, n int) {
	if m.onRewind != nil {
		m.onRewind(data, n)
	}
}

func (s *Server) newMonitor(ctx context.Context, flags Monitoring, keys redisx.Keys) (monitor, error) {
	if flags.MetricsListen == "" {
		return monitor{serve: func(*limit.Breaker, *buffer.FlushScheduler) {}}, nil
	}
	listener, err := s.listen(ctx, flags.MetricsListen)
	if err != nil {
		return monitor{}, fmt.Errorf("--metrics-listen: %w", err)
	}
	m := metrics.New()
	m.SetVersion(flags.Version)
	return monitor{
		lockHooks: m.LockHooks(keys.FlushLock(), keys.RankingLock()), onBatch: m.OnBatch, onReply: m.OnReply, onDrop: m.DropHook(),
		onRewind: m.RewindHook(), onStale: m.StaleHook(), webhooks: m.WebhookHooks(), metrics: m,
		relay: m.RelayHooks(),
		serve: func(breaker *limit.Breaker, flushes *buffer.FlushScheduler) {
			s.serve(listener, m.Handler(breaker, flushes), HTTP{MaxConnections: metricsConnections, IdleTimeout: metricsIdleTimeout}, 0, nil)
			s.log.Info("serving metrics", "addr", listener.Addr().String())
		},
		onIndexesMissing: m.IndexHook(), onKeywordsRemoved: m.RetentionHook(),
	}, nil
}
