package write

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

// alonePause is the pause between tries of a single write that is blocked by a lock. The
// target's other writes go ahead during it.
const alonePause = 100 * time.Millisecond

// isolate finds the writes for which a batch was rolled back, as by an operator's
// constraint or trigger, and applies all the others. It tries each half of the
// targets, and then each half of one target's writes, until a write fails alone.
func (c *committer) isolate(write writeFunc, queues []*queue, rollback error) {
	tryTargets := func(some []*queue) error { return c.try(write, some) }
	background.Bisect(queues, rollback, tryTargets, func(q *queue, rollback error) {
		var waiting []*entry
		tryWrites := func(some []*entry) error {
			q.taken = slices.DeleteFunc(slices.Clone(some), func(e *entry) bool { return e.finished })
			// If an earlier write must wait, the later ones wait behind it, which keeps their order.
			if len(waiting) == 0 {
				if err := c.try(write, []*queue{q}); err != nil {
					return err
				}
			}
			waiting = append(waiting, q.taken...)
			return nil
		}
		background.Bisect(q.taken, rollback, tryWrites, (*entry).finish)
		q.taken = waiting
	})
}

// isHeldUp says whether err is that of a single write which met a lock, as when
// another program holds the row of the reaction that it is to remove.
func isHeldUp(err error) bool {
	return errors.Is(err, model.ErrRolledBack) && errors.Is(err, model.ErrBusy)
}

// writeAlone tries a write that is held up until its deadline. It stays out of
// the target's queue, so that the target's other writes do not wait behind it.
func (c *committer) writeAlone(ctx context.Context, write *model.Write) {
	for q := newQueue(write.Target); ; {
		time.Sleep(alonePause)
		entries, _ := newEntries(ctx, []*model.Write{write})
		q.taken = []*entry{&entries[0]}
		select {
		case c.blocked <- struct{}{}:
		case <-time.After(time.Until(write.Deadline)):
			write.Result.Err = model.ErrWaitedTooLong
			return
		}
		rollback := c.try(c.store.WriteSlow, []*queue{q})
		<-c.blocked
		if rollback != nil && !isHeldUp(rollback) {
			entries[0].finish(rollback)
		}
		if entries[0].finished {
			return
		}
	}
}
