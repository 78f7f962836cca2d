package lock

import "context"

// lockContext carries a lock to the acquires made under it.
type lockContext struct {
	context.Context
	lock *Lock
}

type innermostLock struct{}

func (c *lockContext) Value(key any) any {
	if _, ok := key.(innermostLock); ok {
		return c.lock
	}
	return c.Context.Value(key)
}

// WithoutLocks returns a context for a goroutine that is started under a lock, and must wait
// for that lock as any other caller does. It has the values of ctx, but re-enters nothing. It
// does not end with ctx either, since the release that the goroutine waits for ends ctx.
func WithoutLocks(ctx context.Context) context.Context {
	return hideLocks(context.WithoutCancel(ctx))
}

func hideLocks(ctx context.Context) context.Context {
	return &lockContext{Context: ctx}
}

// deriveContext makes the lock's context from that of the acquire.
func (l *Lock) deriveContext(ctx context.Context) {
	l.waitCtx = context.Background()
	if l.detached {
		l.waitCtx, ctx = ctx, context.WithoutCancel(ctx)
	}
	if l.previous != nil {
		ctx = l.previous.Context() // so that losing an earlier key ends this one's context too
	}
	l.outer, _ = ctx.Value(innermostLock{}).(*Lock)
	l.ctx.lock = l
	l.ctx.Context, l.cancel = context.WithCancelCause(ctx)
}

// interrupted returns the error of an acquire that a context has ended, and otherwise nil.
func (l *Lock) interrupted() error {
	switch {
	case l.ctx.Err() != nil:
		return contextError(&l.ctx)
	case l.waitCtx.Err() != nil:
		return contextError(l.waitCtx)
	}
	return nil
}
