package commit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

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

// Rules is what a server knows of the kinds and the bans. A committer asks it
// as it makes each batch, so that a write which has waited is judged as of then.
type Rules interface {
	Revisions() model.Revisions
	// Banned gives the refusal for a member who is banned, and otherwise nil.
	Banned(member string) error
}

// Shared is what all of a server's committers have in common.
type Shared struct {
	Slots *Slots
	Rules Rules
	// OnBatch, unless nil, is told the size of each batch.
	OnBatch func(size int)
}

// Committer batches the writes to one kind of target. No timer holds a batch
// back: it is whatever arrived while the one before was being committed.
type Committer struct {
	kind  model.Kind
	store Store
	Shared
	running sync.WaitGroup

	mu   sync.Mutex
	work sync.Cond
	// queues has every target that has unanswered ops. A target is "in flight" while a batch or
	// the slow path is writing it, and otherwise it waits in ready. Only one goroutine writes a
	// target at a time, so a committer never competes with itself for a row lock.
	queues map[string]*queue
	ready  []*queue
	// unprepared has the targets that wait to be created or loaded together. They count as in flight.
	unprepared []*queue
	// arrivals counts the calls of submit.
	arrivals uint64
	stopping bool
}

// Start starts a committer.
func Start(kind model.Kind, store Store, shared Shared) *Committer {
	c := &Committer{kind: kind, store: store, Shared: shared, queues: map[string]*queue{}}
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

// submit queues ops, which are for one target, one after the other.
func (c *Committer) submit(ops []op) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		for i := range ops {
			ops[i].finish(errStopping)
		}
		return
	}
	c.arrivals++
	q := c.queues[ops[0].Target.ID]
	if q == nil {
		q = newQueue(ops[0].Target.ID)
		c.queues[q.id] = q
		c.ready = append(c.ready, q)
		c.work.Signal()
	}
	for i := range ops {
		q.waiting = append(q.waiting, &ops[i])
	}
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
	if c.OnBatch != nil {
		size := 0
		for _, q := range batch {
			size += len(q.taken)
		}
		c.OnBatch(size)
	}
	live, refusal := c.try(ctx, c.store.Write, batch)
	if refusal == nil {
		c.passOn(ctx, batch)
		return
	}
	// Finding the write at fault takes several tries, so this worker goes on with other targets meanwhile.
	c.running.Go(func() {
		c.Slots.preparing <- struct{}{}
		c.isolate(ctx, c.store.Write, live, refusal)
		<-c.Slots.preparing
		c.passOn(ctx, batch)
	})
}

// writeFunc is a store's Write or WriteSlow.
type writeFunc func(context.Context, model.Kind, []*model.Change)

// try writes the ops in flight of queues as one batch, and answers those that it
// can. If the store rolled the whole batch back, it returns that error, and the
// queues that were in the batch.
func (c *Committer) try(ctx context.Context, write writeFunc, queues []*queue) (live []*queue, refusal error) {
	now, seen := time.Now(), c.Rules.Revisions()
	live, changes := make([]*queue, 0, len(queues)), make([]*model.Change, 0, len(queues))
	for _, q := range queues {
		q.obstacle = nil
		if q.finishWhere(func(op *op) error { return op.check(now, seen, c.Rules) }) {
			live, changes = append(live, q), append(changes, fold(q.taken, q.moderation, seen))
		}
	}
	if len(live) == 0 {
		return nil, nil
	}
	write(ctx, c.kind, changes)
	if err := changes[0].Err; errors.Is(err, model.ErrRolledBack) {
		return live, err
	}
	for i, q := range live {
		q.settle(changes[i])
	}
	return nil, nil
}

// passOn sends the targets that a batch could not write down the slow path, and requeues the others.
func (c *Committer) passOn(ctx context.Context, batch []*queue) {
	c.requeue(slices.DeleteFunc(batch, func(q *queue) bool {
		blocked := q.obstacle != nil
		if blocked {
			c.divert(ctx, q)
		}
		return blocked
	})...)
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
