package lock

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	maxBatch  = 512
	maxMerged = 128 // Redis serves nobody else during a script
	maxQueued = 1 << 16
	// A pipeline that has been out for overtakeAfter may be on a dead connection, so the
	// next call does not wait for it. At most maxSenders are out at once.
	overtakeAfter = 100 * time.Millisecond
	maxSenders    = 16
)

var errBacklog = errors.New("too many commands are waiting to be sent")

// A lane pipelines calls to one server. A call that finds it idle leaves at once, and
// those that come while a pipeline is out leave together in the next.
type lane struct {
	node *node
	// merge puts many calls in one run of the script, which costs Redis half as much. It
	// is off where keys may be on different servers.
	merge atomic.Bool

	mu       sync.Mutex
	queued   []call
	senders  int
	lastSent time.Time
	watched  bool          // a timer will call dispatch
	resting  chan struct{} // wakes the sender that rests, if one does
}

func (la *lane) add(c call) {
	now := time.Now()
	la.mu.Lock()
	defer la.mu.Unlock()
	la.dropOverdue(now)
	if len(la.queued) >= maxQueued {
		c.answer(reply{err: errBacklog})
		return
	}
	la.queued = append(la.queued, c)
	la.dispatch(now)
}

// dispatch finds the queued calls a sender if they need one, or else looks again later.
func (la *lane) dispatch(now time.Time) {
	switch {
	case la.resting != nil:
		close(la.resting)
		la.resting, la.lastSent = nil, now
	case len(la.queued) == 0:
	case la.senders == 0 || la.senders < maxSenders && now.Sub(la.lastSent) > overtakeAfter:
		la.senders++
		la.lastSent = now
		go la.drain()
	default:
		la.dispatchLater()
	}
}

func (la *lane) dispatchLater() {
	if la.watched {
		return
	}
	la.watched = true
	time.AfterFunc(overtakeAfter, func() {
		la.mu.Lock()
		defer la.mu.Unlock()
		now := time.Now()
		la.watched = false
		la.dropOverdue(now)
		la.dispatch(now)
	})
}

// rest keeps the last sender until the next dispatch. A new goroutine would have to grow
// its stack for go-redis again, which is a good part of an uncontended lock's time.
func (la *lane) rest() {
	wake := make(chan struct{})
	la.resting = wake
	la.dispatchLater()
	la.mu.Unlock()
	<-wake
	la.mu.Lock()
}

// dropOverdue fails the oldest calls once nobody waits for them, so that a Redis which
// comes back is not asked for locks that nobody wants.
func (la *lane) dropOverdue(now time.Time) {
	for len(la.queued) > 0 && now.Sub(la.queued[0].deadline) > stallGrace {
		la.queued[0].answer(reply{err: errSilent})
		la.queued = la.queued[1:]
	}
}

func (la *lane) drain() {
	for batch := la.take(); batch != nil; batch = la.take() {
		la.send(batch)
	}
}

// take returns the next batch, or nil when the sender should stop.
func (la *lane) take() []call {
	la.mu.Lock()
	defer la.mu.Unlock()
	if len(la.queued) == 0 && la.senders == 1 {
		la.rest()
	}
	now := time.Now()
	la.dropOverdue(now)
	if len(la.queued) == 0 {
		la.queued = nil
		if la.senders--; la.senders > 0 {
			la.lastSent = time.Time{} // the others were overtaken: do not queue behind them
		}
		return nil
	}
	n := min(len(la.queued), maxBatch)
	batch := la.queued[:n:n]
	la.queued, la.lastSent = la.queued[n:], now
	return batch
}

func (la *lane) send(batch []call) {
	ctx, cancel := context.WithTimeout(context.Background(), tryTimeout+stallGrace)
	defer cancel()
	var runs []*scriptRun
	for merge := la.merge.Load(); len(batch) > 0; {
		n := 1
		for merge && n < min(len(batch), maxMerged) && batch[0].counter == "" && batch[n].counter == "" {
			n++
		}
		runs, batch = append(runs, newScriptRun(ctx, la.node.locker, batch[:n])), batch[n:]
	}
	la.execute(ctx, runs)

	// One key that Redis refuses must not fail those merged with it.
	var apart []*scriptRun
	for _, run := range runs {
		if len(run.calls) == 1 || !run.failedWith("") {
			run.answer()
			continue
		}
		if run.failedWith("CROSSSLOT") {
			la.merge.Store(false) // the one address is a proxy for a cluster
		}
		for i := range run.calls {
			alone := newScriptRun(ctx, la.node.locker, run.calls[i:i+1])
			alone.repeated = true
			apart = append(apart, alone)
		}
	}
	la.execute(ctx, apart)
	for _, run := range apart {
		run.answer()
	}
}

// execute makes one round trip, and a second if Redis does not have the script.
func (la *lane) execute(ctx context.Context, runs []*scriptRun) {
	cmds := make([]redis.Cmder, len(runs))
	for i, run := range runs {
		cmds[i] = run.cmd
	}
	send(ctx, la.node.client, cmds...)
	var again []redis.Cmder
	for _, run := range runs {
		if run.failedWith("NOSCRIPT") {
			again = append(again, run.withSource(ctx))
		}
	}
	send(ctx, la.node.client, again...)
}
