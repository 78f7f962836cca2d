package lock

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"
)

// A Lock is one caller's hold on a key, or on several. It is safe for concurrent use.
type Lock struct {
	config
	name     string // the key as the caller gave it, without the prefix
	ctx      lockContext
	cancel   context.CancelCauseFunc
	waitCtx  context.Context // ends the wait of a detached hold; for others, ctx does
	queue    *localQueue
	outer    *Lock         // the lock that the caller's context carried
	previous *Lock         // the key before this one, in AcquireAll
	since    time.Time     // when the wait began
	taken    time.Time     // when it ended; set only for the hooks
	ready    chan struct{} // closed when the wait ends; nil if it never had to wait

	// The shard's mutex guards these. Either hold or waitErr is set before ready is closed.
	hold     *hold
	waitErr  error
	parent   *Lock // the lock that this one re-entered, or nil
	turn     turn
	released bool
}

// Context returns the context for work under the lock. It ends with the context of the
// acquire, unless that had [WithDetachedHold], on Release, and as soon as the lock may have
// been lost: at the latest when a tenth of the lease is left, whether or not Redis answers. In
// that case [context.Cause] matches [ErrLost].
//
// An acquire of the same key with this context re-enters the lock: see [Locker.Acquire].
func (l *Lock) Context() context.Context {
	return &l.ctx
}

// Release gives the lock up and stops its renewal for good, whatever it returns. It waits
// about a second at most for each key, and a second call does nothing.
//
// [ErrLost] means that the lock may not have been held to the end. [ErrUnavailable] means
// that Redis was not told, so that others may have to wait for the lease to end.
func (l *Lock) Release() error {
	err := l.releaseKey(l.mode != modeShared)
	for l = l.previous; l != nil; l = l.previous {
		err = errors.Join(err, l.releaseKey(l.mode != modeShared))
	}
	return err
}

// releaseKey removes l from its hold. The last holder to leave ends the hold, and waits for
// Redis's answer if confirm is set.
func (l *Lock) releaseKey(confirm bool) error {
	h, mu := l.hold, &l.queue.shard.mu
	mu.Lock()
	if l.released {
		mu.Unlock()
		return nil
	}
	// After a pause, the hold's timer may be overdue and not have run yet.
	lost := h.markLostIfOverdue()
	l.released = true
	l.turn.dismiss()
	if l.parent != nil {
		l.passTurn()
		h.holders = slices.DeleteFunc(h.holders, func(m *Lock) bool { return m == l })
	}
	err := h.lost
	var awaitRedis func() error
	if h.unreleased--; h.unreleased == 0 {
		awaitRedis = h.end(confirm && err == nil)
	}
	othersRemain := h.mode == modeShared && h.unreleased > 0 && !h.acceptsJoiners()
	mu.Unlock()

	l.cancel(nil)
	if othersRemain {
		// The other holders may be done too, and only waiting for a CPU. Yield to them, so
		// that this caller's next work, such as writing a reply, does not prolong the hold.
		defer runtime.Gosched()
	}
	if l.hooks.Held != nil && !l.taken.IsZero() {
		held := time.Since(l.taken)
		defer l.hooks.Held(l.name, held) // last, so that it cannot hold up the release
	}
	if awaitRedis != nil {
		if releaseErr := awaitRedis(); err == nil {
			if err = releaseErr; errors.Is(releaseErr, ErrLost) {
				lost = []*Lock{l}
			}
		}
	}
	reportLost(lost, err)
	return err
}

// waitWithHooks waits for the lock, and then calls the Waited hook.
func (l *Lock) waitWithHooks(lr *Locker, key string) error {
	err := l.waitInQueue(lr, key)
	if l.hooks.Waited == nil && l.hooks.Held == nil {
		return err
	}
	defer func() {
		if err == nil && l.taken.IsZero() {
			_ = l.releaseKey(false) // The hook has panicked, so the caller will never get the lock.
		}
	}()
	now := time.Now()
	if l.hooks.Waited != nil {
		l.hooks.Waited(l.name, now.Sub(l.since), err)
	}
	l.taken = now
	return err
}

func (l *Lock) waitInQueue(lr *Locker, key string) error {
	if err := l.interrupted(); err != nil {
		return err
	}
	if err := lr.join(key, l); err != nil || l.ready == nil {
		return err
	}
	select {
	case <-l.ready:
	case <-l.ctx.Done():
		l.queue.leave(l)
	case <-l.waitCtx.Done():
		l.queue.leave(l)
	}
	err := l.interrupted()
	if err == nil {
		return l.waitErr
	}
	if l.hold != nil {
		// The lock arrived just as the caller gave up. Release it, or it would be renewed for
		// ever.
		_ = l.releaseKey(false)
	}
	return err
}

// reportLost calls the Lost hooks. No mutex may be held.
func reportLost(locks []*Lock, cause error) {
	for _, l := range locks {
		if l.hooks.Lost != nil && l.parent == nil {
			l.hooks.Lost(l.name, cause)
		}
	}
}
