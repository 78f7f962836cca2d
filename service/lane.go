package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	// laneSlots is how many lanes of each sort may use a connection at once.
	laneSlots = 4
	// laneWidth is the most targets that are created or loaded together.
	laneWidth = 100
	// lanePause is how long a held target rests when no lane is free for it.
	lanePause = 10 * time.Millisecond
)

// lanes bounds the work on targets that left the shared batch. Targets to
// create or load have their own slots, so that held ones cannot crowd them out.
type lanes struct {
	preparing, waiting chan struct{}
}

func newLanes() *lanes {
	return &lanes{preparing: make(chan struct{}, laneSlots), waiting: make(chan struct{}, laneSlots)}
}

// sideline finds a lane for a target that the shared batch left with cause.
// Those to create or load first try one together. One that is held, or has come
// back from there, goes alone, so that it delays no other.
func (c *committer) sideline(ctx context.Context, q *queue, cause error) {
	slots, patience := c.lanes.preparing, time.Until(q.taken[0].Deadline)
	take := func() []*queue { return []*queue{q} }
	switch {
	case q.stuck || errors.Is(cause, repository.ErrBusy):
		// With many targets held, one that has come free must not queue behind
		// them all: the shared batch will find it free.
		slots, patience = c.lanes.waiting, lanePause
	case !q.sidelined:
		c.mu.Lock()
		c.fresh = append(c.fresh, q)
		c.mu.Unlock()
		take = c.takeFresh // Whichever lane has a slot first takes the others' targets along.
	}
	c.running.Go(func() {
		select {
		case slots <- struct{}{}:
			c.lane(ctx, take())
			<-slots
		case <-time.After(patience):
			c.land(take()...)
		}
	})
}

func (c *committer) takeFresh() []*queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(c.fresh), laneWidth)
	taken := slices.Clone(c.fresh[:n])
	c.fresh = slices.Delete(c.fresh, 0, n)
	return taken
}

// lane makes one try. Ops that it leaves unanswered go round again, until their deadline.
func (c *committer) lane(ctx context.Context, queues []*queue) {
	defer c.land(queues...)
	live, changes, _ := prepare(queues)
	if len(live) == 0 {
		return
	}
	c.store.WriteAside(ctx, c.kind, changes)
	for i, q := range live {
		q.sidelined, q.stuck = true, len(live) == 1 && errors.Is(changes[i].Err, repository.ErrBusy)
		q.settle(changes[i])
	}
}
