package lock

import (
	"errors"
	"slices"
	"time"
)

// A hold is one acquisition in Redis, with the callers admitted to it. One timer renews
// it, tells them when it is in doubt, and frees the line when the lease has run out.
// Methods expect the shard's mutex to be held, unless they take it.
type hold struct {
	claim
	line    *line
	members []*Lock
	inside  int // members that have not released

	// openUntil is how long a shared hold lets latecomers in.
	openUntil time.Time

	timer    *time.Timer
	current  time.Duration // the lease in force: a grant or a last renewal may be short
	limit    time.Time     // of the whole hold, or zero
	doubt    time.Time     // when the members must be told, unless it is renewed
	expiry   time.Time     // Redis keeps the lock at least until then
	final    bool          // the lease reaches the limit, so it is not renewed
	renewing bool
	lost     error
	ended    bool
}

// newHold starts a hold whose lease began no earlier than sent.
func newHold(ln *line, c claim, sent time.Time, lease time.Duration) *hold {
	h := &hold{claim: c, line: ln}
	if c.maxHold > 0 {
		h.limit = sent.Add(c.maxHold)
	}
	next := h.extend(sent, lease)
	if lease < c.lease/2 {
		next = 0 // a grant is short, and this holder has asked to outlast a longer outage
	}
	h.timer = time.AfterFunc(next, h.onTimer)
	return h
}

func (h *hold) open() bool {
	return !h.openUntil.IsZero() && h.lost == nil && time.Until(h.openUntil) > 0
}

func (h *hold) enter(l *Lock) {
	l.hold = h
	h.members = append(h.members, l)
	h.inside++
}

// extend records a lease, and returns the time until the timer is next needed.
func (h *hold) extend(sent time.Time, lease time.Duration) time.Duration {
	h.current, h.expiry = lease, sent.Add(lease)
	// The tenth covers clock drift and a late timer, and lets the holder stop.
	h.doubt = h.expiry.Add(-lease / 10)
	h.final = !h.limit.IsZero() && !h.expiry.Before(h.limit)
	if h.final {
		return time.Until(h.doubt)
	}
	return time.Until(sent.Add(lease / 3))
}

func (h *hold) onTimer() {
	lr := h.line.locker
	h.line.shard.mu.Lock()
	if h.ended || lr.closed.Load() {
		h.line.shard.mu.Unlock()
		return
	}
	told := h.loseIfOverdue()
	cause := h.lost
	switch left := time.Until(h.expiry); {
	case cause == nil:
		// Set before renewing, so that a silent Redis cannot delay the news.
		h.timer.Reset(time.Until(h.doubt))
		if !h.renewing && !h.final {
			h.renewing = true
			current := h.current
			lr.work.Go(func() { h.renew(current) })
		}
	case left > 0:
		h.timer.Reset(left)
	default:
		h.end(false) // a holder that hangs must not block its own process for ever
	}
	h.line.shard.mu.Unlock()
	reportLost(told, cause)
}

// renew makes one attempt, short enough that if it is never answered, the current lease
// leaves time for another.
func (h *hold) renew(current time.Duration) {
	sent, lease := time.Now(), h.lease
	if !h.limit.IsZero() {
		lease = max(min(lease, h.limit.Sub(sent)), time.Millisecond)
	}
	err := h.line.locker.store.renew(h.claim, lease, min(tryTimeout, current/4))

	var told []*Lock
	h.line.shard.mu.Lock()
	h.renewing = false
	switch {
	case h.ended || h.lost != nil:
	case err == nil:
		h.timer.Reset(h.extend(sent, lease))
	case errors.Is(err, ErrLost):
		told = h.lose(err)
	default:
		h.timer.Reset(min(current/20, pollInterval, time.Until(h.doubt)))
	}
	h.line.shard.mu.Unlock()
	reportLost(told, err)
}

func (h *hold) loseIfOverdue() []*Lock {
	switch {
	case time.Until(h.doubt) > 0:
		return nil
	case h.final:
		return h.lose(errLostTimeIsUp)
	default:
		return h.lose(errLostExpired)
	}
}

// lose ends the members' contexts, once, and returns the members for their hooks. The
// line stays blocked until they release or the lease ends, as they may still be working.
func (h *hold) lose(cause error) (told []*Lock) {
	if h.lost != nil {
		return nil
	}
	h.lost = cause
	for _, l := range h.members {
		if !l.released {
			l.cancel(cause)
			told = append(told, l)
		}
	}
	return told
}

// end stops renewal and gives the key back. If the caller has to wait for Redis, as it
// does with confirm, end returns a function to call once the mutex is given up.
func (h *hold) end(confirm bool) (answer func() error) {
	if h.ended {
		return nil
	}
	ln, lr := h.line, h.line.locker
	h.ended, h.members = true, nil
	h.timer.Stop()
	ln.holds = slices.DeleteFunc(ln.holds, func(other *hold) bool { return other == h })
	closed := lr.closed.Load()

	if h.mode != modeRead {
		if confirm && len(ln.waiters) == 0 {
			ln.obstacle = nil
			return h.releaseThenReopen
		}
		ln.writing = false
		if len(ln.waiters) > 0 && !closed {
			if !confirm {
				ln.pursue(h, nil)
				return nil
			}
			released := make(chan error, 1)
			ln.pursue(h, released)
			return func() error { return <-released }
		}
	}
	ln.forgetIfIdle()
	if confirm || closed {
		return func() error { return lr.store.release(h.claim) }
	}
	lr.work.Add(1)
	lr.store.startRelease(h.claim, func(error) { lr.work.Done() }) // if it fails, the lease ends
	return nil
}

// releaseThenReopen keeps the line shut until Redis has answered. A newcomer's try could
// otherwise overtake the release, which would then find no hold and report a loss.
func (h *hold) releaseThenReopen() error {
	ln := h.line
	err := ln.locker.store.release(h.claim)
	ln.shard.mu.Lock()
	defer ln.shard.mu.Unlock()
	ln.writing = false
	if len(ln.waiters) > 0 && !ln.locker.closed.Load() {
		ln.pursue(nil, nil)
	}
	ln.forgetIfIdle()
	return err
}
