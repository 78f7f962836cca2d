package lock

import (
	"slices"
	"time"
)

// A localQueue is a Locker's state for one key: the callers that wait, in order of arrival,
// and the holds in force. It exists only while there are any. Its methods expect the shard's
// mutex to be held, unless they lock it themselves.
type localQueue struct {
	locker *Locker
	shard  *shard
	key    string

	waiters   []*Lock
	holds     []*hold // one exclusive or shared hold, or any number of read holds
	writeHeld bool    // an exclusive or shared hold is in force, or is being released
	attempt   *attempt

	// timeoutErr is the error for a waiter whose deadline passes. It is nil until Redis has
	// answered the first try, and no waiter times out while it is nil. That is how a wait of
	// zero comes to mean "try once".
	timeoutErr error
	// One timer serves all waiters. No waiter's deadline is before nextDeadline.
	timer        *time.Timer
	nextDeadline time.Time
	timerSet     bool
}

// join adds l to the back of the key's local queue, or straight to a shared hold that still
// accepts callers.
func (lr *Locker) join(key string, l *Lock) error {
	s := lr.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if lr.closed.Load() {
		return errClosed
	}
	q := s.queues[key]
	if q == nil {
		q = &localQueue{locker: lr, shard: s, key: key}
		s.queues[key] = q
	}
	l.queue = q
	if len(q.waiters) == 0 && len(q.holds) == 1 && q.holds[0].holdSettings == l.holdSettings && q.holds[0].acceptsJoiners() {
		q.holds[0].addLatecomer(l)
		return nil
	}
	l.ready = make(chan struct{})
	q.waiters = append(q.waiters, l)
	if deadline := l.deadline(); q.nextDeadline.IsZero() || deadline.Before(q.nextDeadline) {
		q.nextDeadline, q.timerSet = deadline, false
	}
	if !q.writeHeld && q.attempt == nil {
		q.startAttempt(nil, nil)
	}
	q.expireWaiters()
	return nil
}

func (l *Lock) deadline() time.Time {
	return l.since.Add(l.wait)
}

// leave removes l from the queue, unless it already has the lock or has failed.
func (q *localQueue) leave(l *Lock) {
	q.shard.mu.Lock()
	defer q.shard.mu.Unlock()
	if l.hold == nil && l.waitErr == nil {
		q.failWaiters(l.interrupted(), func(w *Lock) bool { return w == l })
	}
}

// dismiss fails the callers that wait for key and have a handler from WithBlockedHandler.
func (lr *Locker) dismiss(key string, err error) {
	if err == nil {
		panic("lock: dismiss needs an error") // The acquire would succeed without the lock.
	}
	s := lr.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[key]; q != nil {
		q.failWaiters(err, func(w *Lock) bool { return w.onBlocked != nil })
	}
}

// failWaiters removes the waiters that match, and makes their acquires return err.
func (q *localQueue) failWaiters(err error, match func(*Lock) bool) {
	q.waiters = slices.DeleteFunc(q.waiters, func(w *Lock) bool {
		if !match(w) {
			return false
		}
		w.waitErr = err
		close(w.ready)
		return true
	})
	if len(q.waiters) == 0 && q.attempt != nil {
		q.timeoutErr = nil // the next caller must get a try before it can time out
		q.attempt.wake()   // so that it leaves the Redis queue
	}
}

// admit gives h to the first waiter, and to those right behind it that may share h.
func (q *localQueue) admit(h *hold) {
	n := 1
	for h.mode != modeExclusive && h.permits == 0 && n < len(q.waiters) && q.waiters[n].holdSettings == h.holdSettings {
		n++
	}
	h.holders = make([]*Lock, 0, n)
	for _, w := range q.waiters[:n] {
		h.addHolder(w)
		close(w.ready)
	}
	clear(q.waiters[:n])
	if n == len(q.waiters) {
		q.waiters = q.waiters[:0]
	} else {
		q.waiters = q.waiters[n:]
	}
	q.holds = append(q.holds, h)

	q.attempt = nil
	if h.mode != modeRead {
		q.writeHeld = true
		q.setTimeoutErr(ErrTimeout)
	} else if len(q.waiters) > 0 {
		q.startAttempt(nil, nil)
	}
}

// setTimeoutErr records why the lock is not available, which lets waiters time out.
func (q *localQueue) setTimeoutErr(timeoutErr error) {
	q.timeoutErr = timeoutErr
	q.expireWaiters()
}

// expireWaiters fails the waiters whose deadline has passed, and sets the timer for the next.
func (q *localQueue) expireWaiters() {
	if q.timerSet || q.timeoutErr == nil || len(q.waiters) == 0 {
		return
	}
	left := time.Until(q.nextDeadline)
	if left <= 0 {
		now := time.Now()
		q.failWaiters(q.timeoutErr, func(w *Lock) bool { return !w.deadline().After(now) })
		if len(q.waiters) == 0 {
			q.nextDeadline = time.Time{}
			return
		}
		q.nextDeadline = slices.MinFunc(q.waiters, func(a, b *Lock) int {
			return a.deadline().Compare(b.deadline())
		}).deadline()
		left = q.nextDeadline.Sub(now)
	}
	q.timerSet = true
	if q.timer == nil {
		q.timer = time.AfterFunc(left, q.onTimer)
	} else {
		q.timer.Reset(left)
	}
}

func (q *localQueue) onTimer() {
	q.shard.mu.Lock()
	defer q.shard.mu.Unlock()
	q.timerSet = false
	q.expireWaiters()
}

// deleteIfIdle drops a queue that nobody uses, so that memory is spent only on keys in use.
func (q *localQueue) deleteIfIdle() {
	if len(q.waiters) > 0 || len(q.holds) > 0 || q.writeHeld || q.attempt != nil {
		return
	}
	if q.timer != nil {
		q.timer.Stop()
	}
	delete(q.shard.queues, q.key)
}
