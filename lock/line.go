package lock

import (
	"slices"
	"time"
)

// A line is all that a Locker knows about one key: who waits, in order of arrival, and
// who holds. It exists only while somebody does. Methods expect the shard's mutex to be
// held, unless they take it.
type line struct {
	locker *Locker
	shard  *shard
	key    string

	waiters []*Lock
	holds   []*hold // one that writes, or any number that read
	writing bool    // a hold that is not a read is in force, or is being released
	pursuit *pursuit

	// obstacle is the error for a waiter whose time is up. It is nil while a first try is
	// unanswered, and nobody times out then: so a wait of zero means "try once".
	obstacle error
	// One timer serves all waiters. No wait ends before due.
	timer *time.Timer
	due   time.Time
	armed bool
}

// join puts l at the back of the key's line, or straight into a hold that is open to it.
func (lr *Locker) join(key string, l *Lock) error {
	s := lr.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if lr.closed.Load() {
		return errClosed
	}
	ln := s.lines[key]
	if ln == nil {
		ln = &line{locker: lr, shard: s, key: key}
		s.lines[key] = ln
	}
	l.line = ln
	if len(ln.waiters) == 0 && len(ln.holds) == 1 && ln.holds[0].terms == l.terms && ln.holds[0].open() {
		ln.holds[0].enter(l)
		return nil
	}
	l.ready = make(chan struct{})
	ln.waiters = append(ln.waiters, l)
	if deadline := l.deadline(); ln.due.IsZero() || deadline.Before(ln.due) {
		ln.due, ln.armed = deadline, false
	}
	if !ln.writing && ln.pursuit == nil {
		ln.pursue(nil, nil)
	}
	ln.watchDeadlines()
	return nil
}

func (l *Lock) deadline() time.Time {
	return l.since.Add(l.wait)
}

// leave takes l out of the line, unless it has been admitted or turned away already.
func (ln *line) leave(l *Lock) {
	ln.shard.mu.Lock()
	defer ln.shard.mu.Unlock()
	if l.hold == nil && l.refusal == nil {
		ln.dismiss(l.ctx.Err(), func(w *Lock) bool { return w == l })
	}
}

// dismiss turns away the waiters that match.
func (ln *line) dismiss(err error, match func(*Lock) bool) {
	ln.waiters = slices.DeleteFunc(ln.waiters, func(w *Lock) bool {
		if !match(w) {
			return false
		}
		w.refusal = err
		close(w.ready)
		return true
	})
	if len(ln.waiters) == 0 && ln.pursuit != nil {
		ln.obstacle = nil // a newcomer is owed a try of its own
		ln.pursuit.poke() // to give up the place in Redis
	}
}

// admit lets the head of the line into h, and those right behind it who may share h.
func (ln *line) admit(h *hold) {
	n := 1
	for h.mode != modeExclusive && n < len(ln.waiters) && ln.waiters[n].terms == h.terms {
		n++
	}
	h.members = make([]*Lock, 0, n)
	for _, w := range ln.waiters[:n] {
		h.enter(w)
		close(w.ready)
	}
	clear(ln.waiters[:n])
	if n == len(ln.waiters) {
		ln.waiters = ln.waiters[:0]
	} else {
		ln.waiters = ln.waiters[n:]
	}
	ln.holds = append(ln.holds, h)

	ln.pursuit = nil
	if h.mode != modeRead {
		ln.writing = true
		ln.block(ErrTimeout)
	} else if len(ln.waiters) > 0 {
		ln.pursue(nil, nil)
	}
}

// block records why the waiters must go on waiting.
func (ln *line) block(obstacle error) {
	ln.obstacle = obstacle
	ln.watchDeadlines()
}

func (ln *line) watchDeadlines() {
	if ln.armed || ln.obstacle == nil || len(ln.waiters) == 0 {
		return
	}
	left := time.Until(ln.due)
	if left <= 0 {
		now := time.Now()
		ln.dismiss(ln.obstacle, func(w *Lock) bool { return !w.deadline().After(now) })
		if len(ln.waiters) == 0 {
			ln.due = time.Time{}
			return
		}
		ln.due = slices.MinFunc(ln.waiters, func(a, b *Lock) int {
			return a.deadline().Compare(b.deadline())
		}).deadline()
		left = ln.due.Sub(now)
	}
	ln.armed = true
	if ln.timer == nil {
		ln.timer = time.AfterFunc(left, ln.onDue)
	} else {
		ln.timer.Reset(left)
	}
}

func (ln *line) onDue() {
	ln.shard.mu.Lock()
	defer ln.shard.mu.Unlock()
	ln.armed = false
	ln.watchDeadlines()
}

// forgetIfIdle drops a line that nobody needs, so that memory follows the keys in use.
func (ln *line) forgetIfIdle() {
	if len(ln.waiters) > 0 || len(ln.holds) > 0 || ln.writing || ln.pursuit != nil {
		return
	}
	if ln.timer != nil {
		ln.timer.Stop()
	}
	delete(ln.shard.lines, ln.key)
}
