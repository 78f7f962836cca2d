// Package limit decides which requests may go ahead. It has the circuit breaker for Redis with
// its check of Redis's version and permissions, the rate limit, the deduplication of repeated
// views and searches, and each caller's limit on concurrent list queries.
//
// It is not for other programs to import.
package limit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// ProbeInterval is the pause between two checks of Redis while it fails, and healthyPause otherwise.
	ProbeInterval = 250 * time.Millisecond
	healthyPause  = 900 * time.Millisecond
	// probeLimit is long enough that a busy machine is not mistaken for an outage.
	probeLimit = time.Second
)

// Need is how far a server depends on Redis.
type Need int

const (
	// Optional starts without Redis.
	Optional Need = iota
	// Reachable starts only if Redis takes writes.
	Reachable
	// Buffering starts only if Redis also has all that buffered mode needs.
	Buffering
)

// Breaker is a circuit breaker for Redis. It is open while Redis is unusable,
// so that during an outage each request need not wait to find that out.
//
// On a Cluster it opens only when no master takes writes. The client has a
// breaker for each node, which refuses only the keys on that node.
type Breaker struct {
	redis *redisx.Client
	need  Need
	// fault is why the breaker is open, or nil while it is closed. partial is true while only some
	// masters of a Cluster take writes.
	fault   atomic.Pointer[error]
	partial atomic.Bool
	survey  survey

	outages, refusals, masters background.FailureLog
	probing                    *background.Group
}

// StartBreaker checks Redis once, and then keeps checking it until Stop. It
// fails if Redis does not meet need, or if the URL is evidently wrong.
func StartBreaker(ctx context.Context, redis *redisx.Client, need Need, log *slog.Logger) (*Breaker, error) {
	warning := func(failed, recovered string) background.FailureLog {
		return background.FailureLog{Log: log, Level: slog.LevelWarn, Failed: failed, Recovered: recovered}
	}
	b := &Breaker{
		redis: redis, need: need, survey: survey{redis: redis, log: log, buffering: need == Buffering},
		outages:  warning("Redis is unreachable", "Redis is reachable again"),
		refusals: warning("Redis refuses what --redis-url asks for", "Redis accepts --redis-url again"),
		masters:  warning("part of the Redis Cluster takes no writes; the other masters go on", "the whole Redis Cluster takes writes again"),
	}
	err := b.probe(ctx)
	if !usable(err) && redis.IsCluster() {
		err = b.probe(ctx) // The first may have asked a frozen node for the layout. This one passes it over.
	}
	if redisx.Misconfigured(err) || (!usable(err) && need != Optional) {
		return nil, err
	}
	if lack := b.survey.lack(redisx.Buffer, redisx.Locks); lack != nil && need == Buffering {
		return nil, fmt.Errorf("buffered mode cannot start: %w", lack)
	}
	b.record(ctx, err)
	b.probing = background.NewGroup()
	idle := background.Idle{Pause: healthyPause}
	b.probing.Every(ProbeInterval, func(ctx context.Context) {
		// A Cluster's breaker is never tripped, so only these checks find that a master has failed.
		if idle.Due(0, !b.Healthy() || redis.IsCluster()) {
			b.record(ctx, b.probe(ctx))
		}
	})
	return b, nil
}

func usable(probeErr error) bool {
	return probeErr == nil || errors.Is(probeErr, redisx.ErrSomeMasters)
}

// probe checks that Redis takes writes. After an outage it may be another Redis,
// so it is surveyed again before the breaker closes.
func (b *Breaker) probe(ctx context.Context) error {
	probeCtx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	err := b.redis.Probe(probeCtx)
	if usable(err) {
		if err := b.survey.update(ctx, b.fault.Load() != nil); err != nil {
			return err
		}
	}
	return err
}

// record opens or closes the breaker by the result of a probe.
func (b *Breaker) record(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case usable(err):
		b.fault.Store(nil)
		b.partial.Store(err != nil)
		b.outages.Report(ctx, nil)
		b.refusals.Report(ctx, nil)
		b.masters.Report(ctx, err)
	case redisx.Misconfigured(err):
		b.fault.Store(new(error(LackError("the user, password or database of the server's URL, or the command SET"))))
		b.refusals.Report(ctx, err)
	default:
		b.fault.Store(new(model.Unavailable(err)))
		b.outages.Report(ctx, err)
	}
}

// Stop ends the checks.
func (b *Breaker) Stop() { b.probing.Stop() }

// Err is nil while Redis is usable for this server's likes and views, and otherwise an ErrUnavailable.
func (b *Breaker) Err() error {
	if b.need == Buffering {
		return b.ErrFor(redisx.Buffer, redisx.Locks)
	}
	return b.ErrFor(redisx.Locks)
}

// ErrFor is nil while Redis is usable for all of features, and otherwise an ErrUnavailable.
func (b *Breaker) ErrFor(features ...redisx.Feature) error {
	if fault := b.fault.Load(); fault != nil {
		return *fault
	}
	return b.survey.lack(features...)
}

// Healthy says that Err is nil, and that no master of a Cluster has failed.
func (b *Breaker) Healthy() bool { return b.Err() == nil && !b.partial.Load() }

// Trip opens the breaker until the next check succeeds. It does nothing on a
// Cluster, where one request's failure says nothing of the other masters.
func (b *Breaker) Trip(cause error) {
	if !b.redis.IsCluster() {
		b.fault.CompareAndSwap(nil, new(model.Unavailable(cause)))
		b.outages.Report(context.Background(), cause)
	}
}
