package service

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	// maxBatch is the most ops in one batch.
	maxBatch = 1024
	// batchWorkers lets one batch be prepared while another commits.
	batchWorkers = 2
)

var errStopping = fmt.Errorf("%w: the server is stopping", repository.ErrUnavailable)

// store is where a committer applies changes.
type store interface {
	// Write applies changes to different targets, and never waits for one.
	Write(ctx context.Context, kind repository.Kind, changes []*repository.Change)
	// WriteAside is for targets that Write could not have. It may wait briefly.
	WriteAside(ctx context.Context, kind repository.Kind, changes []*repository.Change)
}

// committer batches the writes to one kind of target. No timer holds a batch
// back: it is whatever arrived while the one before was being committed.
type committer struct {
	kind    repository.Kind
	store   store
	lanes   *lanes
	onBatch func(size int)
	running sync.WaitGroup

	mu   sync.Mutex
	work sync.Cond
	// queues has every target with ops waiting or in flight. Those in flight
	// are not in ready, so that a server never contends with itself for a row.
	queues map[string]*queue
	ready  []*queue
	// fresh has the targets that wait to be created or loaded together. They count as in flight.
	fresh []*queue
	// arrivals counts the ops ever submitted.
	arrivals uint64
	stopping bool
}

// queue is one target's ops.
type queue struct {
	id      string
	waiting []*op
	// The rest belongs to the worker or lane that has the target in flight.
	taken []*op
	// sidelined says that it has been in a lane since it was last written, and
	// stuck that the lane waited for it in vain.
	sidelined, stuck bool
}

// startCommitter starts the workers. They use ctx for the store, so it must outlive stop.
func startCommitter(ctx context.Context, kind repository.Kind, store store, lanes *lanes, onBatch func(int)) *committer {
	c := &committer{kind: kind, store: store, lanes: lanes, onBatch: onBatch, queues: map[string]*queue{}}
	c.work.L = &c.mu
	for range batchWorkers {
		c.running.Go(func() {
			for batch := c.take(); batch != nil; batch = c.take() {
				c.commit(ctx, batch)
			}
		})
	}
	return c
}

// stop refuses new ops, and returns when all others have been answered.
func (c *committer) stop() {
	c.mu.Lock()
	c.stopping = true
	c.work.Broadcast()
	c.mu.Unlock()
	c.running.Wait()
}

func (c *committer) submit(op *op) {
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
func (c *committer) take() []*queue {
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

// gather lets the requests that are already runnable reach the queue. A shared
// hold admits hundreds at once, and the first would otherwise commit alone.
func (c *committer) gather() {
	for start, seen := c.arrivals, uint64(0); seen != c.arrivals && c.arrivals-start < maxBatch; {
		seen = c.arrivals
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
}

func (c *committer) commit(ctx context.Context, batch []*queue) {
	live, changes, landed := prepare(batch)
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
			landed = append(landed, q)
		} else {
			c.sideline(ctx, q, changes[i].Err)
		}
	}
	c.land(landed...)
}

// prepare fails the ops that may no longer start, and folds the rest. done has the queues with none left.
func prepare(batch []*queue) (live []*queue, changes []*repository.Change, done []*queue) {
	now := time.Now()
	live, changes, done = make([]*queue, 0, len(batch)), make([]*repository.Change, 0, len(batch)), make([]*queue, 0, len(batch))
	for _, q := range batch {
		if q.finishWhere(func(op *op) error { return op.expired(now) }) {
			live, changes = append(live, q), append(changes, fold(q.taken))
		} else {
			done = append(done, q)
		}
	}
	return live, changes, done
}

// land ends the flight of targets. Ops that are still unanswered go back to
// the front of their queue.
func (c *committer) land(queues ...*queue) {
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

// settle answers the ops that change decides, and says whether that was all of them.
func (q *queue) settle(change *repository.Change) bool {
	switch err := change.Err; {
	case err == nil:
		answer(q.taken, change)
		q.taken, q.sidelined, q.stuck = nil, false, false
		return true
	case errors.Is(err, repository.ErrBusy), errors.Is(err, repository.ErrCold):
		return false
	default:
		// Ops that cannot create the target count as having come before those that can.
		missing := errors.Is(err, repository.ErrMissing)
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
