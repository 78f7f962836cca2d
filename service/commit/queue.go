package commit

import (
	"errors"
	"slices"

	"github.com/likelock/likelock/service/model"
)

// queue is one target's ops.
type queue struct {
	id      string
	waiting []*op

	// The other fields belong to the goroutine that has the target in flight.
	taken []*op
	// moderation is the state that the target is expected to be in.
	moderation model.Moderation
	// obstacle is why the last try left the ops to the slow path, or nil.
	obstacle error
	// diverted is true if the slow path has tried the target and left ops unanswered. stuck is
	// true if it tried the target alone, and someone else had it locked for the whole wait.
	diverted, stuck bool
}

func newQueue(id string) *queue { return &queue{id: id, moderation: model.Open} }

// settle answers the ops that change decides. It leaves the others in flight.
func (q *queue) settle(change *model.Change) {
	switch err := change.Err; {
	case err == nil:
		answer(q.taken, change)
		q.taken, q.diverted, q.stuck = nil, false, false
	case errors.Is(err, model.ErrOtherState):
		q.moderation = change.Before.Moderation // The next batch folds the ops for that state.
	case errors.Is(err, model.ErrBusy), errors.Is(err, model.ErrNotLoaded):
		q.obstacle = err
	case errors.Is(err, model.ErrMissing):
		// Ops that cannot create the target count as having come before those that
		// can, unless they follow such an op in their own call.
		creates := map[*call]bool{}
		if q.finishWhere(func(op *op) error {
			if op.Create || creates[op.call] {
				creates[op.call] = true
				return nil
			}
			return model.NotFoundError{Target: op.Target}
		}) {
			q.obstacle = err
		}
	default:
		q.finishWhere(func(*op) error { return err })
	}
}

// finishWhere fails the ops in flight for which reason gives an error, and says whether any are left.
func (q *queue) finishWhere(reason func(*op) error) bool {
	q.taken = slices.DeleteFunc(q.taken, func(op *op) bool {
		err := reason(op)
		if err != nil {
			op.finish(err)
		}
		return err != nil
	})
	return len(q.taken) > 0
}
