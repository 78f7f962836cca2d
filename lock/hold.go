package lock

import (
	"errors"
	"slices"
	"time"
)

// A hold is one acquisition of a key in Redis, with the callers that hold the lock through it.
// One timer renews the lease, ends the holders' contexts if renewal fails, and lets the local
// queue move on once the lease has expired. Its methods expect the shard's mutex to be held,
// unless they lock it themselves.
type hold struct {
	claim
	queue      *localQueue
	holders    []*Lock
	unreleased int // holders that have not released

	// joinUntil is when a shared hold stops accepting new callers. It is zero for other holds,
	// and if another Locker was waiting.
	joinUntil time.Time
	// keepOpen is set when a renewal has been sent in order to move joinUntil, until one does.
	keepOpen bool

	timer        *time.Timer
	currentLease time.Duration // a lease that was handed over, or the last one, may be short
	maxHoldEnd   time.Time     // when WithMaxHold or WithFixedLease ends the hold, or zero
	lostAt       time.Time     // when the hold counts as lost, unless it is renewed
	expiry       time.Time     // Redis keeps the lock at least until then
	lastLease    bool          // the lease reaches maxHoldEnd, so it is checked and not renewed
	renewing     bool
	lost         error
	ended        bool
}

// newHold starts a hold whose lease began no earlier than sent.
func newHold(q *localQueue, c claim, sent time.Time, lease time.Duration) *hold {
	h := &hold{claim: c, queue: q}
	if c.maxHold > 0 {
		h.maxHoldEnd = sent.Add(c.maxHold)
	}
	next := h.extend(sent, lease)
	if lease < c.lease/2 {
		next = 0 // renew at once: a handed-over lease is much shorter than the one asked for
	}
	h.timer = time.AfterFunc(next, h.onTimer)
	return h
}

func (h *hold) acceptsJoiners() bool {
	return !h.joinUntil.IsZero() && h.lost == nil && time.Until(h.joinUntil) > 0
}

// openFrom lets callers join for a while after sent, when Redis knew of no other waiter.
func (h *hold) openFrom(sent time.Time) {
	h.joinUntil, h.keepOpen = sent.Add(h.joinWindow()), false
	h.holders = slices.DeleteFunc(h.holders, func(l *Lock) bool { return l.released })
}

func (h *hold) joinWindow() time.Duration { return min(joinWindow, h.lease/10) }

// addLatecomer adds l, and renews the lease early if half of the time for joining is over. The
// answer says whether another Locker waits. If none does, callers may go on joining, and a
// stream of them never has to stop until all holders have left. A hold with a time limit is
// not kept open, since it would reach that limit.
func (h *hold) addLatecomer(l *Lock) {
	h.addHolder(l)
	if !h.keepOpen && h.maxHold == 0 && time.Until(h.joinUntil) < h.joinWindow()/2 {
		h.keepOpen = true
		h.startRenewal()
	}
}

func (h *hold) addHolder(l *Lock) {
	l.hold = h
	h.holders = append(h.holders, l)
	h.unreleased++
}

// extend records a lease, and returns the time until the timer is next needed.
func (h *hold) extend(sent time.Time, lease time.Duration) time.Duration {
	h.currentLease, h.expiry = lease, sent.Add(lease)
	// The last tenth of the lease allows for clock drift and a late timer, and gives the
	// holder time to stop.
	h.lostAt = h.expiry.Add(-lease / 10)
	h.lastLease = !h.maxHoldEnd.IsZero() && !h.expiry.Before(h.maxHoldEnd)
	if h.lastLease {
		return h.untilNextCheck()
	}
	return time.Until(sent.Add(lease / 3))
}

// untilNextCheck keeps the pace of renewals during a lease that is not renewed. Its holders
// would otherwise not hear of a forced release.
func (h *hold) untilNextCheck() time.Duration {
	return min(h.lease/3, time.Until(h.lostAt))
}

func (h *hold) onTimer() {
	lr := h.queue.locker
	h.queue.shard.mu.Lock()
	if h.ended || lr.closed.Load() {
		h.queue.shard.mu.Unlock()
		return
	}
	notify := h.markLostIfOverdue()
	cause := h.lost
	switch left := time.Until(h.expiry); {
	case cause == nil:
		// Set the timer before renewing, so that the holders hear of a loss on time even if
		// Redis never answers.
		h.timer.Reset(time.Until(h.lostAt))
		h.startRenewal()
	case left > 0:
		h.timer.Reset(left)
	default:
		h.end(false) // a holder that hangs must not block its own process for ever
	}
	h.queue.shard.mu.Unlock()
	reportLost(notify, cause)
}

// startRenewal does nothing if a renewal is in flight.
func (h *hold) startRenewal() {
	if !h.renewing {
		h.renewing = true
		currentLease, checkOnly := h.currentLease, h.lastLease
		h.queue.locker.background.Go(func() { h.renew(currentLease, checkOnly) })
	}
}

// renew sends one renewal, or one check. Its timeout is short enough that the current lease
// leaves time for another if this one is never answered.
func (h *hold) renew(currentLease time.Duration, checkOnly bool) {
	verb, sent, lease := "renew", time.Now(), h.lease
	if checkOnly {
		verb = "check"
	} else if !h.maxHoldEnd.IsZero() {
		lease = max(min(lease, h.maxHoldEnd.Sub(sent)), time.Millisecond)
	}
	othersWaiting, err := h.queue.locker.store.confirm(verb, h.claim, lease, min(tryTimeout, currentLease/4))

	var notify []*Lock
	h.queue.shard.mu.Lock()
	h.renewing = false
	switch {
	case h.ended || h.lost != nil:
	case errors.Is(err, ErrLost):
		notify = h.markLost(err)
	case checkOnly:
		h.timer.Reset(h.untilNextCheck())
	case err == nil:
		h.timer.Reset(h.extend(sent, lease))
		if h.keepOpen && !othersWaiting {
			h.openFrom(sent)
		}
	default:
		h.timer.Reset(min(currentLease/20, pollInterval, time.Until(h.lostAt)))
	}
	h.queue.shard.mu.Unlock()
	reportLost(notify, err)
}

func (h *hold) markLostIfOverdue() []*Lock {
	switch {
	case time.Until(h.lostAt) > 0:
		return nil
	case h.lastLease:
		return h.markLost(errLostMaxHold)
	default:
		return h.markLost(errLostExpired)
	}
}

// markLost ends the holders' contexts, once, and returns the holders whose Lost hooks are due.
// Local waiters stay blocked until the holders release or the lease ends, since the holders
// may still be working.
func (h *hold) markLost(cause error) (notify []*Lock) {
	if h.lost != nil {
		return nil
	}
	h.lost = cause
	for _, l := range h.holders {
		if !l.released {
			l.cancel(cause)
			l.turn.dismiss()
			notify = append(notify, l)
		}
	}
	return notify
}

// end stops renewal and releases the key in Redis. If local callers wait, the first try for
// them does the release too. If the caller must wait for Redis, as with confirm, end returns a
// function to call after unlocking the mutex.
func (h *hold) end(confirm bool) (awaitRedis func() error) {
	if h.ended {
		return nil
	}
	q, lr := h.queue, h.queue.locker
	h.ended, h.holders = true, nil
	h.timer.Stop()
	q.holds = slices.DeleteFunc(q.holds, func(other *hold) bool { return other == h })
	closed := lr.closed.Load()

	if h.mode != modeRead {
		if confirm && len(q.waiters) == 0 {
			q.timeoutErr = nil
			return h.releaseThenResume
		}
		q.writeHeld = false
		if len(q.waiters) > 0 && !closed {
			if !confirm {
				q.startAttempt(h, nil)
				return nil
			}
			released := make(chan error, 1)
			q.startAttempt(h, released)
			return func() error { return <-released }
		}
	}
	q.deleteIfIdle()
	if confirm || closed {
		return func() error { return lr.store.release(h.claim) }
	}
	lr.background.Add(1)
	lr.store.startRelease(h.claim, true, func(error) { lr.background.Done() }) // if it fails, the lease expires
	return nil
}

// releaseThenResume starts no new attempt until Redis has answered the release. A new try
// could otherwise arrive first, and the release would find no hold and report a loss.
func (h *hold) releaseThenResume() error {
	q := h.queue
	err := q.locker.store.release(h.claim)
	q.shard.mu.Lock()
	defer q.shard.mu.Unlock()
	q.writeHeld = false
	if len(q.waiters) > 0 && !q.locker.closed.Load() {
		q.startAttempt(nil, nil)
	}
	q.deleteIfIdle()
	return err
}
