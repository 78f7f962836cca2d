package lock

import (
	"errors"
	"math/rand/v2"
	"time"
)

const (
	// pollInterval is the longest pause between a waiting Locker's tries.
	pollInterval = 250 * time.Millisecond
	// entryPolls is how many polls a waiting Locker may miss before its entry in the Redis
	// queue expires.
	entryPolls = 8
	// firstBackoff is the pause after a try that failed, or that only a minority of nodes
	// granted. It doubles each time.
	firstBackoff = 4 * time.Millisecond
	// joinWindow is how long new callers may join a shared hold after Redis last said that
	// no other Locker waits. A Locker that arrives meanwhile waits up to this much longer.
	joinWindow = 50 * time.Millisecond
)

// An attempt is the goroutine that gets the lock from Redis for the first waiter of a local
// queue. It sends tries, one command each, until one succeeds or no waiter is left. It belongs
// to no caller, so a caller that gives up does not cost the others their turn.
type attempt struct {
	queue *localQueue
	first int64 // every try of this attempt has a higher number
	// earliestArrival is set after a shared hold. Waiters count as having arrived no earlier,
	// which puts them behind every other Locker that already waits.
	earliestArrival time.Time
	// releaseResult, if not nil, receives the outcome of releasing the previous hold.
	releaseResult chan<- error
	wakeup        chan struct{}
	grantedTry    int64 // the last try that a message announced as granted; guarded by the shard's mutex
	backoff       time.Duration
}

// startAttempt starts the queue's attempt. If previous is not nil, the attempt's first command
// also releases that hold.
func (q *localQueue) startAttempt(previous *hold, releaseResult chan<- error) {
	a := &attempt{queue: q, first: q.locker.tryNumbers.Add(1), releaseResult: releaseResult, wakeup: make(chan struct{}, 1)}
	if previous != nil && previous.mode == modeShared {
		a.earliestArrival = time.Now()
	}
	q.attempt, q.timeoutErr = a, nil
	q.locker.background.Go(a.run)
}

// wake ends the attempt's pause, or its next pause if a try is in flight.
func (a *attempt) wake() {
	select {
	case a.wakeup <- struct{}{}:
	default:
	}
}

func (a *attempt) run() {
	q, lr := a.queue, a.queue.locker
	q.shard.mu.Lock()
	defer q.shard.mu.Unlock()
	for withdrawn := false; !withdrawn || len(q.waiters) > 0; {
		if withdrawn = len(q.waiters) == 0; !withdrawn {
			if a.tryOnce(q.waiters[0]) {
				return
			}
			continue
		}
		// Nobody waits any more, so leave the Redis queue. New callers wait for the answer, so
		// that their try cannot reach Redis before this release does.
		withdrawal := claim{key: q.key, first: a.first, number: lr.tryNumbers.Add(1)}
		q.timeoutErr = nil
		q.shard.mu.Unlock()
		a.reportRelease(lr.store.release(withdrawal))
		q.shard.mu.Lock()
	}
	q.attempt = nil
	q.deleteIfIdle()
}

// tryOnce sends one try for head, the first waiter, and pauses if that fails. It reports
// whether a hold began. It unlocks the shard's mutex while it waits.
func (a *attempt) tryOnce(head *Lock) bool {
	q, lr := a.queue, a.queue.locker
	c := claim{key: q.key, holdSettings: head.holdSettings, first: a.first, number: lr.tryNumbers.Add(1)}
	since := head.since
	if since.Before(a.earliestArrival) {
		since = a.earliestArrival
	}
	select {
	case <-a.wakeup: // discard an earlier wake-up, since this try reads the current state
	default:
	}
	q.shard.mu.Unlock()
	sent := time.Now()
	result := lr.store.try(c, since, a.backoff)
	a.reportRelease(result.release)
	if head.onBlocked != nil && errors.Is(result.err, ErrTimeout) {
		head.onBlocked(head.name, func(err error) { lr.dismiss(c.key, err) })
	}
	q.shard.mu.Lock()

	if result.err == nil {
		return a.startHold(c, sent, c.lease, result.othersWaiting)
	}
	failed := errors.Is(result.err, ErrUnavailable)
	if failed {
		q.failWaiters(result.err, func(w *Lock) bool { return w.failFast })
	}
	q.setTimeoutErr(result.err)
	if len(q.waiters) == 0 {
		return false
	}
	q.shard.mu.Unlock()
	a.pause(head.spin, failed || result.partial)
	q.shard.mu.Lock()

	// If a message announced that this try was granted, start the hold without asking Redis.
	// The grant came after the try was sent, so it is safe to count the lease from then. A
	// message is not enough for a hold with a time limit, which needs its exact lease, or
	// where replicas or a quorum must be counted.
	lease := min(c.lease, lr.store.entryTTL())
	messageSuffices := c.maxHold == 0 && c.replicas == 0 && len(lr.store.nodes) == 1
	return a.grantedTry == c.number && messageSuffices && time.Since(sent) < lease/4 && a.startHold(c, sent, lease, true)
}

// startHold turns a claim that Redis granted into a hold. It returns false if the waiters have
// left, or the first of them needs other settings.
func (a *attempt) startHold(c claim, sent time.Time, lease time.Duration, othersWaiting bool) bool {
	q := a.queue
	if len(q.waiters) == 0 || q.waiters[0].holdSettings != c.holdSettings {
		return false
	}
	h := newHold(q, c, sent, lease)
	if c.mode == modeShared && !othersWaiting {
		h.openFrom(sent)
	}
	q.admit(h)
	return true
}

func (a *attempt) pause(spin time.Duration, backOff bool) {
	d := a.queue.locker.store.poll
	if spin > 0 {
		d = min(d, spin)
	} else {
		a.queue.locker.subscriber.start()
	}
	if backOff {
		// The pause is random, so that Lockers that split a quorum do not collide again.
		a.backoff = min(max(2*a.backoff, firstBackoff), pollInterval)
		d = min(d, a.backoff/2+rand.N(a.backoff/2))
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-a.wakeup:
	case <-timer.C:
	}
}

func (a *attempt) reportRelease(err error) {
	if a.releaseResult != nil {
		a.releaseResult <- err
		a.releaseResult = nil
	}
}
