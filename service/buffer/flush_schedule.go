package buffer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// retryPause is the longest pause after a flush that failed.
	retryPause = time.Second
	// backlogPause is the shortest pause between flushes that a backlog calls for.
	backlogPause = 50 * time.Millisecond
	// lastFlushLimit bounds the flush at shutdown. What is left stays in Redis for the next server.
	lastFlushLimit = 20 * time.Second
)

// FlushSource is something that has changes pending in Redis.
type FlushSource interface {
	// Flush saves what was pending when it began. Any number of servers may call it at once.
	Flush(context.Context) error
}

// FlushAll flushes each of sources, even if another fails.
func FlushAll(ctx context.Context, sources []FlushSource) error {
	var errs []error
	for _, source := range sources {
		errs = append(errs, source.Flush(ctx))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("flush: %w", err)
	}
	return nil
}

// CheckedSource is a source that is flushed only while a check passes.
type CheckedSource struct {
	FlushSource
	Check func(context.Context) error
}

// Flush flushes the source, unless the check fails.
func (c CheckedSource) Flush(ctx context.Context) error {
	if err := c.Check(ctx); err != nil {
		return err
	}
	return c.FlushSource.Flush(ctx)
}

// FlushConfig says what to flush, and when.
type FlushConfig struct {
	Sources  []FlushSource
	Interval time.Duration
	// Backlog, unless nil, receives when a flush should not wait for the interval.
	Backlog <-chan struct{}
	// Lock, unless nil, keeps servers from repeating each other's work.
	Lock func(context.Context) (*lock.Lock, error)
}

// FlushScheduler decides when a server writes to PostgreSQL what is pending in Redis: searches
// always, and likes and views in buffered mode.
type FlushScheduler struct {
	config    FlushConfig
	log       *slog.Logger
	flushedAt atomic.Pointer[time.Time]
	running   *background.Group
}

// StartFlushes flushes every interval, and sooner when a backlog builds up, until Stop.
func StartFlushes(config FlushConfig, log *slog.Logger) *FlushScheduler {
	s := &FlushScheduler{config: config, log: log, running: background.NewGroup()}
	s.flushedAt.Store(new(time.Now()))
	s.running.Go(s.run)
	return s
}

// Stop makes a last flush.
func (s *FlushScheduler) Stop() {
	s.running.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), lastFlushLimit)
	defer cancel()
	if err := FlushAll(ctx, s.config.Sources); err != nil && !errors.Is(err, model.ErrModeSwitched) {
		s.log.Warn("the last flush failed; what is pending in Redis is left to the next server", "error", err)
	}
}

// Age is the time since this server last flushed everything without an error.
func (s *FlushScheduler) Age() time.Duration { return time.Since(*s.flushedAt.Load()) }

func (s *FlushScheduler) run(ctx context.Context) {
	failures := background.FailureLog{
		Log: s.log, Level: slog.LevelError,
		Failed: "flush failed; the changes stay in Redis, and it will be tried again", Recovered: "flush works again",
	}
	for pause := s.config.Interval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case <-s.config.Backlog:
			time.Sleep(backlogPause)
		}

		start := time.Now()
		err := s.flush(ctx)
		failures.Report(ctx, err)
		pause = max(s.config.Interval-time.Since(start), 0)
		if err != nil {
			pause = min(s.config.Interval, retryPause)
		}
	}
}

func (s *FlushScheduler) flush(ctx context.Context) error {
	// The lock only saves work, so the flush goes ahead without it. It must, when Redis is too full to take a lock.
	if s.config.Lock != nil {
		if held, err := s.config.Lock(ctx); err == nil {
			defer func() { _ = held.Release() }() // Losing the lock did no harm.
		}
	}
	start := time.Now()
	err := FlushAll(ctx, s.config.Sources)
	if err == nil {
		s.flushedAt.Store(&start)
	}
	return err
}
