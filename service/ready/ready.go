// Package ready lets any number of readiness probes share one check of a store.
//
// It is not for other programs to import.
package ready

import (
	"context"
	"sync"
	"time"
)

// answerLife is how long a check's answer serves later probes.
const answerLife = 500 * time.Millisecond

// Probe runs one check at a time, and at most two in a second.
type Probe struct {
	check func(context.Context) error

	mu   sync.Mutex
	last *answer
}

type answer struct {
	done chan struct{}
	// These are set before done is closed.
	err error
	at  time.Time
}

// NewProbe shares check, which must end by itself within a limit.
func NewProbe(check func(context.Context) error) *Probe { return &Probe{check: check} }

// Check gives the answer of the check that is running or has just ended, or else of a new one.
func (p *Probe) Check(ctx context.Context) error {
	p.mu.Lock()
	a, mine := p.last, p.last == nil || p.last.expired()
	if mine {
		a = &answer{done: make(chan struct{})}
		p.last = a
	}
	p.mu.Unlock()

	if mine {
		// Others wait for this answer, so it must not depend on whether this caller stays.
		a.err = p.check(context.WithoutCancel(ctx))
		a.at = time.Now()
		close(a.done)
	}
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *answer) expired() bool {
	select {
	case <-a.done:
		return time.Since(a.at) >= answerLife
	default:
		return false
	}
}
