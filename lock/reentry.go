package lock

import (
	"slices"
	"time"
)

// A turn orders the re-entries of one Lock. Goroutines that share that Lock's context are
// siblings, and would all hold the key at once without it. Each re-entry is a Lock with a turn
// of its own, so an acquire that is nested in it does not wait for it. The shard's mutex guards
// the turn.
type turn struct {
	taken   bool
	waiters []*Lock // in order of arrival
}

// reenter joins the hold that the caller's context has on key, if there is one.
func (l *Lock) reenter(lr *Locker, key string) (found bool, err error) {
	for outer := l.outer; outer != nil && !found; outer = outer.outer {
		if outer.queue.locker == lr && outer.queue.key == key {
			found, err = l.joinOuter(outer)
		}
	}
	return found, err
}

func (l *Lock) joinOuter(outer *Lock) (stillHeld bool, err error) {
	h := outer.hold
	h.queue.shard.mu.Lock()
	defer h.queue.shard.mu.Unlock()
	for {
		switch {
		case l.parent != nil:
			return true, nil
		case outer.released:
			return false, nil
		case h.lost != nil:
			return true, h.lost
		case l.interrupted() != nil:
			return true, l.interrupted()
		case l.mode < h.mode, l.permits > 0 && h.mode != modeExclusive && l.permits != h.permits:
			return true, errUpgrade
		case !outer.turn.taken:
			outer.admit(l)
		case time.Until(l.deadline()) <= 0:
			return true, errTurnTimeout
		default:
			l.awaitTurn(outer)
		}
	}
}

// awaitTurn unlocks the shard's mutex until l has the turn, or may have a reason to give up.
func (l *Lock) awaitTurn(outer *Lock) {
	mu, ready := &outer.queue.shard.mu, make(chan struct{})
	l.ready = ready
	outer.turn.waiters = append(outer.turn.waiters, l)
	mu.Unlock()

	timeout := time.NewTimer(time.Until(l.deadline()))
	defer timeout.Stop()
	select {
	case <-ready:
	case <-timeout.C:
	case <-l.ctx.Done():
	case <-l.waitCtx.Done():
	}

	mu.Lock()
	l.ready = nil
	if l.parent == nil {
		outer.turn.waiters = slices.DeleteFunc(outer.turn.waiters, func(w *Lock) bool { return w == l })
	}
}

// admit makes inner a re-entry of l. A read lock and a shared hold admit many callers anyway,
// so their turn is never taken.
func (l *Lock) admit(inner *Lock) {
	h := l.hold
	l.turn.taken = h.mode == modeExclusive || h.permits > 0
	inner.queue, inner.parent = h.queue, l
	h.addHolder(inner)
}

// passTurn follows the release of l. A turn lasts until all that is nested in it has been
// released too, or a sibling would work beside a re-entry that has outlived its parent.
func (l *Lock) passTurn() {
	for ; l.parent != nil && l.released && !l.turn.taken; l = l.parent {
		t := &l.parent.turn
		t.taken = false
		if len(t.waiters) > 0 {
			next := t.waiters[0]
			t.waiters = t.waiters[1:]
			l.parent.admit(next)
			close(next.ready)
		}
	}
}

// dismiss wakes the waiters of a Lock that has been released or lost. They cannot rely on their
// contexts for that, which may be made by context.WithoutCancel.
func (t *turn) dismiss() {
	for _, w := range t.waiters {
		close(w.ready)
	}
	t.waiters = nil
}
