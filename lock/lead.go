package lock

import (
	"context"
	"errors"
	"slices"
)

// Lead runs fn on one process at a time: the leader, which holds the lock named key. It waits
// to become that for as long as ctx lasts, through any outage of Redis. Each try that fails is
// reported to the Waited hook, and each lost term to the Lost hook.
//
// The context of fn ends with ctx, and when the lock may have been lost. fn must then return.
// After a loss its result is discarded, and Lead waits to lead again. Otherwise Lead releases
// the lock and returns as [Locker.Do] does. If ctx ends or the Locker is closed while it waits,
// it returns the context's error or [ErrUnavailable].
//
// The lock is always exclusive, and Lead never re-enters it. So the options that set the mode,
// the wait or a detached hold do not apply.
func (lr *Locker) Lead(ctx context.Context, key string, fn func(context.Context) error, opts ...Option) error {
	ctx, opts = hideLocks(ctx), append(slices.Clip(opts), asLeader)
	for {
		var began, deposed bool
		err := lr.Do(ctx, key, func(term context.Context) error {
			began = true
			err := fn(term)
			deposed = errors.Is(context.Cause(term), ErrLost)
			return err
		}, opts...)

		switch {
		case deposed:
		case began, lr.closed.Load(), !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrLost):
			return err
		case !sleep(ctx, pollInterval):
			return contextError(ctx)
		}
	}
}

// asLeader fails fast so that the hooks hear of an outage, which an endless wait would hide.
func asLeader(c *config) {
	c.mode, c.permits, c.wait, c.detached, c.failFast = modeExclusive, 0, Forever, false, true
}
