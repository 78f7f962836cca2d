package commit

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/service/model"
)

// alonePause is the pause between tries of a single write that is blocked by a lock. The
// target's other writes go ahead during it.
const alonePause = 100 * time.Millisecond

// tryApart is try, followed by isolate if the batch was rolled back.
func (c *Committer) tryApart(ctx context.Context, write writeFunc, queues []*queue) {
	if live, refusal := c.try(ctx, write, queues); refusal != nil {
		c.isolate(ctx, write, live, refusal)
	}
}

// isolate finds the writes for which a batch was rolled back, as by an operator's
// constraint or trigger, and applies all the others. It tries each half of the
// targets, and then each half of one target's writes, until a write fails alone.
func (c *Committer) isolate(ctx context.Context, write writeFunc, queues []*queue, refusal error) {
	switch q := queues[0]; {
	case len(queues) > 1:
		half := len(queues) / 2
		c.tryApart(ctx, write, queues[:half])
		c.tryApart(ctx, write, queues[half:])
	case len(q.taken) > 1:
		half := len(q.taken) / 2
		rest := q.taken[half:]
		q.taken = q.taken[:half:half]
		c.tryApart(ctx, write, queues)
		// If some of the first half must wait, the rest waits behind them, which keeps their order.
		waiting := len(q.taken) > 0
		if q.taken = append(q.taken, rest...); !waiting {
			c.tryApart(ctx, write, queues)
		}
	default:
		q.finishWhere(func(*op) error { return refusal })
	}
}

// heldUp says whether err is that of a single write which met a lock, as when
// another program holds the row of the like that it is to remove.
func heldUp(err error) bool {
	return errors.Is(err, model.ErrRolledBack) && errors.Is(err, model.ErrBusy)
}

// writeAlone tries a write that is held up until its deadline. It stays out of
// the target's queue, so that the target's other writes do not wait behind it.
func (c *Committer) writeAlone(ctx context.Context, w Write) Result {
	for q := newQueue(w.Target.ID); ; {
		time.Sleep(alonePause)
		ops, _ := newOps(ctx, []Write{w})
		q.taken = []*op{&ops[0]}
		select {
		case c.Slots.waiting <- struct{}{}:
			c.tryApart(context.Background(), c.store.WriteSlow, []*queue{q})
			<-c.Slots.waiting
		case <-time.After(time.Until(w.Deadline)):
			return Result{Err: model.ErrWaitedTooLong}
		}
		if result := ops[0].result; len(q.taken) == 0 && !heldUp(result.Err) {
			return result
		}
	}
}
