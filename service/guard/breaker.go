// Package guard decides which requests may go ahead: it has the circuit breaker
// for Redis, the rate limit, and the windows that count a caller once.
//
// It is not for other programs to import.
package guard

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// ProbeInterval is the pause between two checks of Redis.
	ProbeInterval = 250 * time.Millisecond
	// probeLimit is long enough that a busy machine is not mistaken for an outage.
	probeLimit = time.Second
)

// Breaker is a circuit breaker for Redis. It is open while Redis is unusable,
// so that during an outage each request need not wait to find that out.
type Breaker struct {
	fault    atomic.Pointer[error]
	failures background.FailureLog
	probing  *background.Group
}

// StartBreaker checks Redis once, and then keeps checking it until Stop. It
// fails if Redis is unusable and required, or if the URL is evidently wrong.
func StartBreaker(ctx context.Context, redis *redisx.Client, required bool, log *slog.Logger) (*Breaker, error) {
	probe := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, probeLimit)
		defer cancel()
		return redis.Probe(ctx)
	}
	err := probe(ctx)
	if err != nil && (required || redisx.Misconfigured(err)) {
		return nil, err
	}
	b := &Breaker{
		failures: background.FailureLog{Log: log, Level: slog.LevelWarn, Failed: "Redis is unreachable", Recovered: "Redis is reachable again"},
		probing:  background.NewGroup(),
	}
	if err != nil {
		b.Trip(err)
	}
	b.probing.Every(ProbeInterval, func(ctx context.Context) {
		switch err := probe(ctx); {
		case ctx.Err() != nil:
		case err != nil:
			b.Trip(err)
		default:
			b.fault.Store(nil)
			b.failures.Report(ctx, nil)
		}
	})
	return b, nil
}

// Stop ends the checks.
func (b *Breaker) Stop() { b.probing.Stop() }

// Err is nil while Redis is usable, and otherwise an ErrUnavailable.
func (b *Breaker) Err() error {
	if fault := b.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Trip opens the breaker until the next check succeeds.
func (b *Breaker) Trip(cause error) {
	b.fault.CompareAndSwap(nil, new(model.Unavailable(cause)))
	b.failures.Report(context.Background(), cause)
}
