package commit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

const (
	// slowSlots is how many goroutines of each sort may use a connection at once.
	slowSlots = 4
	// MaxPrepared is the most targets that are created or loaded together.
	MaxPrepared = 100
	// HeldPause is how long to pause before trying a held target again, where there is no way to wait for it.
	HeldPause = 10 * time.Millisecond
)

// Slots is two semaphores that bound the slow path, and a server's committers share them.
// preparing is for creating or loading targets, and for bisecting a batch that was rolled
// back. waiting is for targets that someone else has locked, so that those cannot use up the
// other slots.
type Slots struct {
	preparing, waiting chan struct{}
}

// NewSlots returns slots that are all free.
func NewSlots() *Slots {
	return &Slots{preparing: make(chan struct{}, slowSlots), waiting: make(chan struct{}, slowSlots)}
}

// divert sends a target down the slow path. Targets that must be created or loaded are first
// tried together. A target that someone else has locked, or for which that shared try failed,
// is tried alone, so that it delays no other.
func (c *Committer) divert(ctx context.Context, q *queue) {
	slots, wait := c.Slots.preparing, time.Until(q.taken[0].Deadline)
	take := func() []*queue { return []*queue{q} }
	switch {
	case q.stuck || errors.Is(q.obstacle, model.ErrBusy):
		// Wait only briefly for a slot. With many targets held, one that has come
		// free must not queue behind them all, since the next batch can write it.
		slots, wait = c.Slots.waiting, HeldPause
	case !q.diverted:
		c.mu.Lock()
		c.unprepared = append(c.unprepared, q)
		c.mu.Unlock()
		take = c.takeUnprepared // The first goroutine to get a slot takes the others' targets too.
	}
	c.running.Go(func() {
		select {
		case slots <- struct{}{}:
			c.writeSlow(ctx, take())
			<-slots
		case <-time.After(wait):
			c.requeue(take()...)
		}
	})
}

func (c *Committer) takeUnprepared() []*queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(c.unprepared), MaxPrepared)
	taken := slices.Clone(c.unprepared[:n])
	c.unprepared = slices.Delete(c.unprepared, 0, n)
	return taken
}

// writeSlow makes one try. Ops that it leaves unanswered go into the next batch, until their deadline.
func (c *Committer) writeSlow(ctx context.Context, queues []*queue) {
	defer c.requeue(queues...)
	c.tryApart(ctx, c.store.WriteSlow, queues)
	for _, q := range queues {
		q.diverted = len(q.taken) > 0
		q.stuck = len(queues) == 1 && errors.Is(q.obstacle, model.ErrBusy)
	}
}
