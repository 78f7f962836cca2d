package service

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	probeInterval = 250 * time.Millisecond
	// probeLimit is long enough that a busy machine does not pass for an outage.
	probeLimit = time.Second
)

// Breaker knows whether Redis is usable, so that during an outage each request
// need not wait to find out.
type Breaker struct {
	redis *repository.Redis
	log   *slog.Logger
	fault atomic.Pointer[error]
}

// Err is nil while Redis is usable, and otherwise an ErrUnavailable.
func (b *Breaker) Err() error {
	if fault := b.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Trip opens the breaker until the next probe succeeds.
func (b *Breaker) Trip(cause error) {
	fault := notApplied(cause)
	if b.fault.CompareAndSwap(nil, &fault) {
		b.log.Warn("Redis is unreachable", "error", cause)
	}
}

func (b *Breaker) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	return b.redis.Probe(ctx)
}

func (b *Breaker) watch(ctx context.Context) {
	every(ctx, probeInterval, func() {
		switch err := b.probe(ctx); {
		case ctx.Err() != nil:
		case err != nil:
			b.Trip(err)
		case b.fault.Swap(nil) != nil:
			b.log.Info("Redis is reachable again")
		}
	})
}
