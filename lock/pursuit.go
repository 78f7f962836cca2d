package lock

import (
	"errors"
	"math/rand/v2"
	"time"
)

const (
	// pollInterval is the longest pause between a waiting Locker's tries.
	pollInterval = 250 * time.Millisecond
	// placePolls is how many polls a waiting Locker may miss before its place lapses.
	placePolls = 8
	// firstBackoff is the pause after a try that failed or split a quorum. It doubles.
	firstBackoff = 4 * time.Millisecond
	// openFor is how long a shared hold that nobody else wanted lets latecomers in. Their
	// work then overlaps the others', and a Locker that comes meanwhile waits this long more.
	openFor = 50 * time.Millisecond
)

// A pursuit is the goroutine that gets one hold for the head of a line. It belongs to no
// caller, so one who gives up takes nothing from those behind.
type pursuit struct {
	line  *line
	first int64 // no try of this pursuit has a lower number
	// notBefore puts a shared hold's successor behind every Locker that waits already.
	notBefore time.Time
	// released, if not nil, is owed the outcome of the release that the first command makes.
	released chan<- error
	wake     chan struct{}
	granted  int64 // the last try that a message said was granted; guarded by the mutex
	backoff  time.Duration
}

// pursue starts a pursuit. Its first command also releases after, if that is not nil.
func (ln *line) pursue(after *hold, released chan<- error) {
	p := &pursuit{line: ln, first: ln.locker.numbers.Add(1), released: released, wake: make(chan struct{}, 1)}
	if after != nil && after.mode == modeShared {
		p.notBefore = time.Now()
	}
	ln.pursuit, ln.obstacle = p, nil
	ln.locker.work.Go(p.run)
}

// poke ends the pursuit's pause, or its next one if a try is on its way.
func (p *pursuit) poke() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *pursuit) run() {
	ln, lr := p.line, p.line.locker
	ln.shard.mu.Lock()
	defer ln.shard.mu.Unlock()
	for withdrawn := false; !withdrawn || len(ln.waiters) > 0; {
		if withdrawn = len(ln.waiters) == 0; !withdrawn {
			if p.attempt(ln.waiters[0]) {
				return
			}
			continue
		}
		// Newcomers wait for the answer, so that no try of theirs overtakes this.
		last := claim{key: ln.key, first: p.first, number: lr.numbers.Add(1)}
		ln.obstacle = nil
		ln.shard.mu.Unlock()
		p.reportRelease(lr.store.release(last))
		ln.shard.mu.Lock()
	}
	ln.pursuit = nil
	ln.forgetIfIdle()
}

// attempt tries once for head, and pauses if that fails. It reports whether it admitted
// anyone. It gives up the mutex while it waits.
func (p *pursuit) attempt(head *Lock) bool {
	ln, lr := p.line, p.line.locker
	c := claim{key: ln.key, terms: head.terms, first: p.first, number: lr.numbers.Add(1)}
	since := head.since
	if since.Before(p.notBefore) {
		since = p.notBefore
	}
	select {
	case <-p.wake: // this try will see whatever that was about
	default:
	}
	ln.shard.mu.Unlock()
	sent := time.Now()
	result := lr.store.try(c, since, p.backoff)
	p.reportRelease(result.release)
	ln.shard.mu.Lock()

	if result.err == nil {
		return p.admit(c, sent, c.lease, result.rivals)
	}
	failed := errors.Is(result.err, ErrUnavailable)
	if failed {
		ln.dismiss(result.err, func(w *Lock) bool { return w.failFast })
	}
	ln.block(result.err)
	if len(ln.waiters) == 0 {
		return false
	}
	ln.shard.mu.Unlock()
	p.pause(head.spin, failed || result.partial)
	ln.shard.mu.Lock()

	// A grant was made after its try was sent, so counting from then is safe. The other
	// kinds of lock need an answer from Redis: for the exact lease, or for the count.
	lease := min(c.lease, lr.store.placeLifetime())
	trusted := c.maxHold == 0 && c.replicas == 0 && len(lr.store.nodes) == 1
	return p.granted == c.number && trusted && time.Since(sent) < lease/4 && p.admit(c, sent, lease, true)
}

// admit makes a hold of a claim that Redis granted, unless those it was for have gone.
func (p *pursuit) admit(c claim, sent time.Time, lease time.Duration, rivals bool) bool {
	ln := p.line
	if len(ln.waiters) == 0 || ln.waiters[0].terms != c.terms {
		return false
	}
	h := newHold(ln, c, sent, lease)
	if c.mode == modeShared && !rivals {
		h.openUntil = sent.Add(min(openFor, lease/10))
	}
	ln.admit(h)
	return true
}

func (p *pursuit) pause(spin time.Duration, soon bool) {
	d := p.line.locker.store.poll
	if spin > 0 {
		d = min(d, spin)
	} else {
		p.line.locker.listener.start()
	}
	if soon {
		// Random, so that Lockers who split a quorum do not do so again in step.
		p.backoff = min(max(2*p.backoff, firstBackoff), pollInterval)
		d = min(d, p.backoff/2+rand.N(p.backoff/2))
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-p.wake:
	case <-timer.C:
	}
}

func (p *pursuit) reportRelease(err error) {
	if p.released != nil {
		p.released <- err
		p.released = nil
	}
}
