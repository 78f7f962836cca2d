package commit

import (
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// queue is one target's ops.
type queue struct {
	id      string
	waiting []*op
	// The other fields belong to the goroutine that has the target in flight.
	taken []*op
	// diverted says that the target has taken the slow path since it was last
	// written, and stuck that someone else held it for all of the wait there.
	diverted, stuck bool
}

// prepare fails the ops that may no longer start, and folds the rest. done has the queues with none left.
func prepare(batch []*queue) (live []*queue, changes []*model.Change, done []*queue) {
	now := time.Now()
	live, changes, done = make([]*queue, 0, len(batch)), make([]*model.Change, 0, len(batch)), make([]*queue, 0, len(batch))
	for _, q := range batch {
		if q.finishWhere(func(op *op) error { return op.expired(now) }) {
			live, changes = append(live, q), append(changes, fold(q.taken))
		} else {
			done = append(done, q)
		}
	}
	return live, changes, done
}

// settle answers the ops that change decides, and says whether that was all of them.
func (q *queue) settle(change *model.Change) bool {
	switch err := change.Err; {
	case err == nil:
		answer(q.taken, change)
		q.taken, q.diverted, q.stuck = nil, false, false
		return true
	case errors.Is(err, model.ErrBusy), errors.Is(err, model.ErrNotLoaded):
		return false
	default:
		// Ops that cannot create the target count as having come before those that can.
		missing := errors.Is(err, model.ErrMissing)
		return !q.finishWhere(func(op *op) error {
			if missing && op.Create {
				return nil
			}
			return err
		})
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
