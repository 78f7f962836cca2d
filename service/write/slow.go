package write

import (
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// slowSlots is how many goroutines of each sort may use a connection at once.
const slowSlots = 4

// divert sends a target down the slow path. Targets that must be created or loaded are first
// tried together. A target that someone else has locked, or for which that shared try failed,
// is tried alone, so that it delays no other.
func (c *committer) divert(q *queue) {
	slots, wait := c.preparing, time.Until(q.taken[0].Deadline)
	take := func() []*queue { return []*queue{q} }
	switch {
	case q.stuck || errors.Is(q.obstacle, model.ErrBusy):
		// Wait only briefly for a slot. With many targets held, one that has come
		// free must not queue behind them all, since the next batch can write it.
		slots, wait = c.blocked, model.HeldPause
	case !q.diverted:
		c.mu.Lock()
		c.unprepared = append(c.unprepared, q)
		c.mu.Unlock()
		take = c.takeUnprepared // The first goroutine to get a slot takes the others' targets too.
	}
	c.running.Go(func() {
		select {
		case slots <- struct{}{}:
			c.writeSlow(take())
			<-slots
		case <-time.After(wait):
			c.requeue(take())
		}
	})
}

func (c *committer) takeUnprepared() []*queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(c.unprepared), model.MaxSlowBatch)
	taken := slices.Clone(c.unprepared[:n])
	c.unprepared = slices.Delete(c.unprepared, 0, n)
	return taken
}

// writeSlow makes one try. Writes that it leaves unanswered go into the next batch, until their deadline.
func (c *committer) writeSlow(queues []*queue) {
	if rollback := c.try(c.store.WriteSlow, queues); rollback != nil {
		c.isolate(c.store.WriteSlow, queues, rollback)
	}
	for _, q := range queues {
		q.diverted = len(q.taken) > 0
		q.stuck = len(queues) == 1 && errors.Is(q.obstacle, model.ErrBusy)
	}
	c.requeue(queues)
}
