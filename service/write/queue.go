package write

import (
	"errors"
	"maps"
	"slices"

	"github.com/likelock/likelock/service/model"
)

// queue is one target's writes.
type queue struct {
	target  model.Target
	waiting []*entry

	// The other fields belong to the goroutine that has the target in flight.
	taken []*entry
	// folded is how many of those are in the change that is being written.
	folded  int
	assumed assumptions
	// obstacle is why the last try left the writes to the slow path, or nil.
	obstacle error
	// diverted is true if the slow path has tried the target and left writes unanswered. stuck is
	// true if it tried the target alone, and someone else had it locked for the whole wait.
	diverted, stuck bool
}

func newQueue(target model.Target) *queue {
	return &queue{target: target, assumed: assumptions{state: model.Open}}
}

// fold gives the next change.
func (q *queue) fold() (change *model.Change) {
	if change, q.folded = fold(q.taken, &q.assumed); q.folded == 0 {
		// The write that fitted has left meanwhile. The store will say what has become of the counts.
		q.assumed.counts = nil
		return q.fold()
	}
	return change
}

// settle answers the writes that the store's result for their change decides. It leaves the others in flight.
func (q *queue) settle(change *model.Change, err error) {
	switch {
	case err == nil:
		replay(q.taken[:q.folded], change)
		q.taken, q.assumed.counts, q.diverted, q.stuck = q.taken[q.folded:], nil, false, false
	case errors.Is(err, model.ErrStale), errors.Is(err, model.ErrLate):
		// The next batch judges the writes again.
	case errors.Is(err, model.ErrUnexpected):
		// The next batch folds the writes for the target as it is.
		before := &change.Before
		q.assumed = assumptions{state: before.State, owner: before.Owner}
		if before.State == change.Expected.State && !change.Expected.Emoji.MetBy(before.Counts) {
			q.assumed.counts = map[string]int64{}
			maps.Copy(q.assumed.counts, before.Counts)
			q.refuseEmoji()
		}
	case errors.Is(err, model.ErrBusy), errors.Is(err, model.ErrNotLoaded):
		q.obstacle = err
	case errors.Is(err, model.ErrMissing):
		// Writes that cannot create the target count as having come before those that
		// can, unless they follow such a write in their own run.
		creates := map[*submitted]bool{}
		q.finishWhere(func(e *entry) error {
			if e.create || creates[e.run] {
				creates[e.run] = true
				return nil
			}
			return model.NotFoundError{Target: e.Target}
		})
		if len(q.taken) > 0 {
			q.obstacle = err
		}
	default:
		q.finishWhere(func(*entry) error { return err })
	}
}

// finishWhere fails the writes in flight for which reason gives an error.
func (q *queue) finishWhere(reason func(*entry) error) {
	q.taken = slices.DeleteFunc(q.taken, func(e *entry) bool {
		err := reason(e)
		if err != nil {
			e.finish(err)
		}
		return err != nil
	})
}
