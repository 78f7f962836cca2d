package commit

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/likelock/likelock/service/model"
)

const (
	// maxBatch is the most ops in one batch.
	maxBatch = 1024
	// batchWorkers lets one batch be prepared while another commits.
	batchWorkers = 2
)

var errStopping = fmt.Errorf("%w: the server is stopping", model.ErrUnavailable)

// Store is where a committer applies changes.
type Store interface {
	// Write applies changes to different targets, and never waits for one.
	Write(ctx context.Context, kind model.Kind, changes []*model.Change)
	// WriteSlow is for targets that Write left with ErrBusy, ErrMissing or
	// ErrNotLoaded. It creates or loads them, and may wait briefly.
	WriteSlow(ctx context.Context, kind model.Kind, changes []*model.Change)
}

// Committer batches the writes to one kind of target. No timer holds a batch
// back: it is whatever arrived while the one before was being committed.
type Committer struct {
	kind    model.Kind
	store   Store
	slots   *Slots
	onBatch func(size int)
	running sync.WaitGroup

	mu   sync.Mutex
	work sync.Cond
	// queues has every target that has unanswered ops. A target is in flight
	// while a batch or the slow path has it, and otherwise it is in ready. So a
	// server never contends with itself for a row.
	queues map[string]*queue
	ready  []*queue
	// unprepared has the targets that wait to be created or loaded together. They count as in flight.
	unprepared []*queue
	// arrivals counts the ops ever submitted.
	arrivals uint64
	stopping bool
}

// Start starts a committer, which tells onBatch the size of each batch.
func Start(kind model.Kind, store Store, slots *Slots, onBatch func(int)) *Committer {
	c := &Committer{kind: kind, store: store, slots: slots, onBatch: onBatch, queues: map[string]*queue{}}
	c.work.L = &c.mu
	for range batchWorkers {
		c.running.Go(func() {
			for batch := c.take(); batch != nil; batch = c.take() {
				c.commit(context.Background(), batch)
			}
		})
	}
	return c
}

// Stop refuses new ops, and returns when all others have been answered.
func (c *Committer) Stop() {
	c.mu.Lock()
	c.stopping = true
	c.work.Broadcast()
	c.mu.Unlock()
	c.running.Wait()
}

func (c *Committer) submit(op *op) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		op.finish(errStopping)
		return
	}
	c.arrivals++
	q := c.queues[op.Target.ID]
	if q == nil {
		q = &queue{id: op.Target.ID}
		c.queues[q.id] = q
		c.ready = append(c.ready, q)
		c.work.Signal()
	}
	q.waiting = append(q.waiting, op)
}

// take waits for work, and puts up to maxBatch ops in flight. It returns nil
// when the committer has stopped.
func (c *Committer) take() []*queue {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.ready) == 0 {
		if c.stopping && len(c.queues) == 0 {
			return nil
		}
		c.work.Wait()
		c.gather()
	}

	size, count := 0, 0
	for ; count < len(c.ready) && size < maxBatch; count++ {
		q := c.ready[count]
		n := min(len(q.waiting), maxBatch-size)
		q.taken, q.waiting = q.waiting[:n:n], q.waiting[n:]
		size += n
	}
	batch := slices.Clone(c.ready[:count])
	c.ready = slices.Delete(c.ready, 0, count)
	if len(c.ready) > 0 {
		c.work.Signal()
	}
	return batch
}

// gather lets the requests that are already runnable reach the queue. Getting
// the lock in Redis lets hundreds go on at once, and the first of them would
// otherwise commit alone.
func (c *Committer) gather() {
	for start, seen := c.arrivals, uint64(0); seen != c.arrivals && c.arrivals-start < maxBatch; {
		seen = c.arrivals
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
}

func (c *Committer) commit(ctx context.Context, batch []*queue) {
	live, changes, finished := prepare(batch)
	if len(live) > 0 {
		size := 0
		for _, q := range live {
			size += len(q.taken)
		}
		c.store.Write(ctx, c.kind, changes)
		c.onBatch(size)
	}
	for i, q := range live {
		if q.settle(changes[i]) {
			finished = append(finished, q)
		} else {
			c.divert(ctx, q, changes[i].Err)
		}
	}
	c.requeue(finished...)
}

// requeue takes targets out of flight. Ops that are still unanswered go back to
// the front of their queue.
func (c *Committer) requeue(queues ...*queue) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range queues {
		if len(q.taken) > 0 {
			q.waiting = append(q.taken, q.waiting...)
		}
		q.taken = nil
		if len(q.waiting) == 0 {
			delete(c.queues, q.id)
		} else {
			c.ready = append(c.ready, q)
		}
	}
	if c.stopping {
		c.work.Broadcast()
	} else if len(c.ready) > 0 {
		c.work.Signal()
	}
}
