package background

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/likelock/likelock/service/model"
)

// share runs fn, or waits for the run that is in flight. Others may wait for a run,
// so it goes on when its caller leaves, and must end by itself within a limit.
func share[T any](ctx context.Context, runs *singleflight.Group, fn func(context.Context) (T, error)) (value T, err error) {
	select {
	case result := <-runs.DoChan("", func() (any, error) { return fn(context.WithoutCancel(ctx)) }):
		value, _ = result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// refreshWait bounds a caller's wait, which is for two reads at most.
const refreshWait = 10 * time.Second

var errRefreshWait = model.Unavailable(fmt.Errorf("the store has not answered a read within %s", refreshWait))

// Refresher lets the callers who need something read again share one read.
type Refresher struct {
	read  func(context.Context) error
	reads singleflight.Group
	// begun counts the reads that have begun.
	begun atomic.Uint64
}

// NewRefresher returns a refresher that never runs read twice at once.
func NewRefresher(read func(context.Context) error) *Refresher { return &Refresher{read: read} }

// Refresh gives the result of a read that began after the call did.
func (r *Refresher) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, refreshWait, errRefreshWait)
	defer cancel()
	for before := r.begun.Load(); ctx.Err() == nil; {
		number, err := share(ctx, &r.reads, func(ctx context.Context) (uint64, error) { return r.begun.Add(1), r.read(ctx) })
		if number > before {
			return err
		}
	}
	return context.Cause(ctx)
}

// answerLife is how long the answer of a Probe's check serves later callers.
const answerLife = 500 * time.Millisecond

// Probe lets any number of readiness probes share one check of a store, which runs at most twice a second.
type Probe struct {
	check  func(context.Context) error
	checks singleflight.Group
	// Only the run in flight uses these.
	answer     error
	answeredAt time.Time
}

// NewProbe shares check.
func NewProbe(check func(context.Context) error) *Probe { return &Probe{check: check} }

// Check gives the answer of the check that is running or has just ended, or else of a new one.
func (p *Probe) Check(ctx context.Context) error {
	_, err := share(ctx, &p.checks, func(ctx context.Context) (any, error) {
		if time.Since(p.answeredAt) >= answerLife {
			p.answer = p.check(ctx)
			p.answeredAt = time.Now()
		}
		return nil, p.answer
	})
	return err
}
