package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// maxBatch is the most writes in one batch.
	maxBatch = 1024
	// batchWorkers lets one batch be prepared while another commits.
	batchWorkers = 2
)

var errStopping = fmt.Errorf("%w: the server is stopping", model.ErrUnavailable)

// Store is where a committer applies batches. An error is that of the whole batch. Without one, each change has its own.
type Store interface {
	// Write never waits for a target.
	Write(context.Context, *model.Batch) error
	// WriteSlow is for targets that Write left with ErrBusy, ErrMissing or
	// ErrNotLoaded. It creates or loads them, and may wait briefly.
	WriteSlow(context.Context, *model.Batch) error
}

// committer gathers writes into batches for one store. A batch is whatever arrived while the one
// before was being committed. Since each has a fixed cost, it starts beside that one only once it
// is as large, or that one is slow.
type committer struct {
	store   Store
	rules   rules
	onBatch func(size int)
	running sync.WaitGroup
	// These semaphores bound the slow path. preparing is for creating or loading targets, and for
	// halving a batch that was rolled back. blocked is for targets that someone else has locked, so
	// that those cannot use up the other slots.
	preparing, blocked chan struct{}

	mu   sync.Mutex
	work sync.Cond
	// queues has every target that has unanswered writes. A target is "in flight" while a batch or
	// the slow path is writing it, and otherwise it waits in ready. A target is in one batch at a
	// time, so batches never compete for a row lock. Only writeAlone works outside the queues.
	queues map[model.Target]*queue
	ready  []*queue
	// unprepared has the targets that wait to be created or loaded together. They count as in flight.
	unprepared []*queue
	// arrived counts the writes that were submitted since a batch was last taken, and writing those that the workers have.
	arrived, writing int
	stopping         bool
}

func startCommitter(store Store, rules rules, onBatch func(size int)) *committer {
	c := &committer{
		store: store, rules: rules, onBatch: onBatch, queues: map[model.Target]*queue{},
		preparing: make(chan struct{}, slowSlots), blocked: make(chan struct{}, slowSlots),
	}
	c.work.L = &c.mu
	for range batchWorkers {
		c.running.Go(func() {
			for queues, size := c.take(); queues != nil; queues, size = c.take() {
				done := background.AtLatest(background.Patience, func() { c.discount(size) })
				c.writeBatch(queues, size)
				done()
			}
		})
	}
	return c
}

// stop refuses new writes, and returns when all others have been answered.
func (c *committer) stop() {
	c.mu.Lock()
	c.stopping = true
	c.work.Broadcast()
	c.mu.Unlock()
	c.running.Wait()
}

// commit applies a run of writes to one target, in order, and in a batch with whatever else is waiting.
// After one has failed, as opposed to being refused by a rule, the later ones get ErrAfterFailure.
//
// A write is never applied if ctx has ended or its deadline has passed when its turn
// comes. Once it is in a batch, commit waits for the outcome whatever becomes of ctx.
func (c *committer) commit(ctx context.Context, run []*model.Write) {
	for len(run) > 0 { // This repeats only after a write that was held up has succeeded alone.
		entries, submitted := newEntries(ctx, run)
		c.submit(entries)
		submitted.done.Wait()
		if submitted.firstFailed == len(run) {
			return
		}
		failed := run[submitted.firstFailed]
		run = run[submitted.firstFailed+1:]
		if isHeldUp(failed.Result.Err) {
			c.writeAlone(ctx, failed)
		}
		// If that one has gone through after all, the later ones are submitted again. None of them was applied.
		if hasFailed(failed) {
			break
		}
	}
	// A later write may have been judged before the earlier one failed. That judgement does not stand.
	for _, write := range run {
		if model.Refused(write.Result.Err) {
			write.Result.Err = model.ErrAfterFailure
		}
	}
}

// submit queues entries, which are for one target, one after the other.
func (c *committer) submit(entries []entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		for i := range entries {
			entries[i].finish(errStopping)
		}
		return
	}
	c.arrived += len(entries)
	q := c.queues[entries[0].Target]
	if q == nil {
		q = newQueue(entries[0].Target)
		c.queues[q.target] = q
		c.ready = append(c.ready, q)
	}
	for i := range entries {
		q.waiting = append(q.waiting, &entries[i])
	}
	if c.due() {
		c.work.Signal()
	}
}

// due says whether a worker should take a batch.
func (c *committer) due() bool {
	return len(c.ready) > 0 && (c.arrived >= c.writing || c.writing >= maxBatch)
}

// discount keeps a batch of that size from holding the next one back any longer.
func (c *committer) discount(size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writing -= size; c.due() {
		c.work.Signal()
	}
}

// take waits for work, and puts up to maxBatch writes in flight. It returns nil when the committer has stopped.
func (c *committer) take() (queues []*queue, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.due() {
		if c.stopping && len(c.queues) == 0 {
			return nil, 0
		}
		c.work.Wait()
		background.Gather(&c.mu, &c.arrived, maxBatch)
	}
	count := 0
	for ; count < len(c.ready) && size < maxBatch; count++ {
		q := c.ready[count]
		n := min(len(q.waiting), maxBatch-size)
		q.taken, q.waiting = q.waiting[:n:n], q.waiting[n:]
		size += n
	}
	queues = slices.Clone(c.ready[:count])
	c.ready, c.arrived, c.writing = slices.Delete(c.ready, 0, count), 0, c.writing+size
	if c.due() {
		c.work.Signal()
	}
	return queues, size
}

func (c *committer) writeBatch(queues []*queue, size int) {
	if c.onBatch != nil {
		c.onBatch(size)
	}
	rollback := c.try(c.store.Write, queues)
	if rollback == nil {
		c.passOn(queues)
		return
	}
	// Finding the write at fault takes several tries, so this worker goes on with other targets meanwhile.
	c.running.Go(func() {
		c.preparing <- struct{}{}
		c.isolate(c.store.Write, queues, rollback)
		<-c.preparing
		c.passOn(queues)
	})
}

// writeFunc is a store's Write or WriteSlow.
type writeFunc func(context.Context, *model.Batch) error

// try writes what queues have in flight as one batch, and answers the writes that it
// can. If the store rolled the whole batch back, it returns that error.
func (c *committer) try(write writeFunc, queues []*queue) (rollback error) {
	kinds, seen := c.rules.current()
	batch := &model.Batch{Cause: model.ByMember, Seen: seen, Changes: make([]*model.Change, 0, len(queues))}
	now, live := time.Now(), make([]*queue, 0, len(queues))
	for _, q := range queues {
		q.obstacle = nil
		q.finishWhere(func(e *entry) error { return c.rules.check(e, now, kinds) })
		if len(q.taken) > 0 {
			live, batch.Changes = append(live, q), append(batch.Changes, q.fold())
		}
		for _, e := range q.taken {
			if e.Relayed && (batch.BeginBy.IsZero() || e.Deadline.Before(batch.BeginBy)) {
				batch.BeginBy = e.Deadline
			}
		}
	}
	if len(live) == 0 {
		return nil
	}

	ctx := context.Background() // The batch is not one caller's, and its store bounds the time that it takes.
	err := write(ctx, batch)
	if errors.Is(err, model.ErrRolledBack) {
		return err
	}
	if errors.Is(err, model.ErrStale) {
		err = cmp.Or(c.rules.refresh(ctx), err)
	}
	for i, q := range live {
		q.settle(batch.Changes[i], cmp.Or(err, batch.Changes[i].Err))
	}
	return nil
}

// passOn sends the targets that a batch could not write down the slow path, and requeues the others.
func (c *committer) passOn(queues []*queue) {
	var free []*queue
	for _, q := range queues {
		if q.obstacle != nil {
			c.divert(q)
		} else {
			free = append(free, q)
		}
	}
	c.requeue(free)
}

// requeue takes targets out of flight. Writes that are still unanswered go back to the front of their queue.
func (c *committer) requeue(queues []*queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range queues {
		if len(q.taken) > 0 {
			q.waiting = append(q.taken, q.waiting...)
		}
		q.taken = nil
		if len(q.waiting) == 0 {
			delete(c.queues, q.target)
		} else {
			c.ready = append(c.ready, q)
		}
	}
	if c.stopping {
		c.work.Broadcast()
	} else if c.due() {
		c.work.Signal()
	}
}
