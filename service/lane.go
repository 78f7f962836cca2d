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

// lane makes one try for a target that the shared batch left with cause. Ops
// that it leaves unanswered go round again, until their deadline.
func (c *committer) lane(ctx context.Context, q *queue, cause error) {
	slots, patience := c.lanes.preparing, time.Until(q.taken[0].Deadline)
	if q.stuck || errors.Is(cause, repository.ErrBusy) {
		// With many targets held, one that has come free must not queue behind
		// them all: the shared batch will find it free.
		slots, patience = c.lanes.waiting, lanePause
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-time.After(patience):
		return
	}

	now := time.Now()
	if !q.finishWhere(func(op *op) error { return op.expired(now) }) {
		return
	}
	create := slices.ContainsFunc(q.taken, func(op *op) bool { return op.Create })
	change := fold(q.taken)
	c.store.WriteAlone(ctx, c.kind, change, create)
	q.stuck = errors.Is(change.Err, repository.ErrBusy)
	q.settle(change)
}
