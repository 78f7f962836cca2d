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
	ctx      lockContext
	cancel   context.CancelCauseFunc
	line     *line
	outer    *Lock         // the lock that the caller's context carried
	previous *Lock         // the key before this one, in AcquireAll
	since    time.Time     // when the wait began
	taken    time.Time     // when it ended; set only for the hooks
	ready    chan struct{} // nil if it never stood in line

	// Guarded by the line's mutex. One of hold and refusal is set before ready is closed.
	hold      *hold
	refusal   error
	reentered bool
	released  bool
}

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

// Context returns the context for work under the lock. It ends with the context of the
// acquire, on Release, and as soon as the lock is in doubt: at the latest when a tenth of
// the lease is left, whether or not Redis answers. In that case [context.Cause] matches
// [ErrLost].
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

// releaseKey leaves the hold. The last one out ends it, and if confirm is set waits for
// Redis's answer.
func (l *Lock) releaseKey(confirm bool) error {
	h, mu := l.hold, &l.line.shard.mu
	mu.Lock()
	if l.released {
		mu.Unlock()
		return nil
	}
	// After a pause, the hold's timer may be overdue and not have run yet.
	lost := h.loseIfOverdue()
	l.released = true
	if l.reentered {
		h.members = slices.DeleteFunc(h.members, func(m *Lock) bool { return m == l })
	}
	err := h.lost
	var answer func() error
	if h.inside--; h.inside == 0 {
		answer = h.end(confirm && err == nil)
	}
	crowded := h.mode == modeShared && h.inside > 0 && !h.open()
	mu.Unlock()

	l.cancel(nil)
	if crowded {
		// The others may be done too, and only waiting for a CPU. Letting them leave first
		// keeps what each caller does next, such as writing a reply, out of the hold.
		defer runtime.Gosched()
	}
	if l.hooks.Held != nil && !l.taken.IsZero() {
		held := time.Since(l.taken)
		defer l.hooks.Held(l.line.key, held) // last, so that it cannot hold up the release
	}
	if answer != nil {
		if late := answer(); err == nil {
			if err = late; errors.Is(late, ErrLost) {
				lost = []*Lock{l}
			}
		}
	}
	reportLost(lost, err)
	return err
}

// reenter joins the hold that the caller's context has on key, if there is one.
func (l *Lock) reenter(lr *Locker, key string) (found bool, err error) {
	for outer := l.outer; outer != nil && !found; outer = outer.outer {
		if outer.line.locker == lr && outer.line.key == key {
			found, err = l.joinOuter(outer)
		}
	}
	return found, err
}

func (l *Lock) joinOuter(outer *Lock) (stillHeld bool, err error) {
	h := outer.hold
	h.line.shard.mu.Lock()
	defer h.line.shard.mu.Unlock()
	switch {
	case outer.released:
		return false, nil
	case h.lost != nil:
		return true, h.lost
	case l.ctx.Err() != nil:
		return true, contextError(&l.ctx)
	case l.mode < h.mode:
		return true, errUpgrade
	}
	l.line, l.reentered = h.line, true
	h.enter(l)
	return true, nil
}

// await stands in the key's line until l is admitted or turned away.
func (l *Lock) await(lr *Locker, key string) error {
	err := l.standInLine(lr, key)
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
		l.hooks.Waited(key, now.Sub(l.since), err)
	}
	l.taken = now
	return err
}

func (l *Lock) standInLine(lr *Locker, key string) error {
	if l.ctx.Err() != nil {
		return contextError(&l.ctx)
	}
	if err := lr.join(key, l); err != nil || l.ready == nil {
		return err
	}
	select {
	case <-l.ready:
	case <-l.ctx.Done():
		l.line.leave(l)
	}
	if l.ctx.Err() == nil {
		return l.refusal
	}
	err := contextError(&l.ctx)
	if l.hold != nil {
		// Admitted just as the caller gave up. Nobody else would stop the renewal.
		_ = l.releaseKey(false)
	}
	return err
}

// reportLost calls the Lost hooks. No mutex may be held.
func reportLost(locks []*Lock, cause error) {
	for _, l := range locks {
		if l.hooks.Lost != nil && !l.reentered {
			l.hooks.Lost(l.line.key, cause)
		}
	}
}
