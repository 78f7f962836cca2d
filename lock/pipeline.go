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
	maxMerged = 128 // calls in one run of the script, during which Redis serves nobody else
	maxQueued = 1 << 16
	// A batch that is unanswered after stalledAfter may be on a dead connection, so another
	// sender starts for the calls behind it. At most maxSenders run at once.
	stalledAfter = 100 * time.Millisecond
	maxSenders   = 16
)

var errBacklog = errors.New("too many commands are waiting to be sent")

// A pipeline batches the calls to one Redis server. A call that finds it idle is sent at once.
// Calls that arrive while a batch is in flight are sent together in the next. A sender is a
// goroutine that sends batches, and normally there is one.
type pipeline struct {
	node *node
	// merge puts many calls in one run of the script, which costs Redis half as much. It
	// is off where keys may be on different servers.
	merge atomic.Bool

	mu         sync.Mutex
	queued     []call
	senders    int
	lastSent   time.Time
	timerSet   bool          // a timer will call dispatch
	idleSender chan struct{} // closed to wake the idle sender; nil if there is none
}

func (p *pipeline) add(c call) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropExpired(now)
	if len(p.queued) >= maxQueued {
		c.answer(reply{err: errBacklog})
		return
	}
	p.queued = append(p.queued, c)
	p.dispatch(now)
}

// dispatch wakes or starts a sender if the queued calls need one. If they should wait for the
// batch in flight, it sets a timer to check again.
func (p *pipeline) dispatch(now time.Time) {
	switch {
	case p.idleSender != nil:
		close(p.idleSender)
		p.idleSender, p.lastSent = nil, now
	case len(p.queued) == 0:
	case p.senders == 0 || p.senders < maxSenders && now.Sub(p.lastSent) > stalledAfter:
		p.senders++
		p.lastSent = now
		go p.runSender()
	default:
		p.dispatchLater()
	}
}

func (p *pipeline) dispatchLater() {
	if p.timerSet {
		return
	}
	p.timerSet = true
	time.AfterFunc(stalledAfter, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		now := time.Now()
		p.timerSet = false
		p.dropExpired(now)
		p.dispatch(now)
	})
}

// waitIdle parks the last sender until the next dispatch. A new goroutine would have to grow
// its stack for go-redis again, which is a good part of an uncontended lock's time.
func (p *pipeline) waitIdle() {
	wake := make(chan struct{})
	p.idleSender = wake
	p.dispatchLater()
	p.mu.Unlock()
	<-wake
	p.mu.Lock()
}

// dropExpired fails the queued calls whose deadline has passed, so that a Redis that comes
// back is not asked for locks that nobody wants.
func (p *pipeline) dropExpired(now time.Time) {
	for len(p.queued) > 0 && now.Sub(p.queued[0].deadline) > stallGrace {
		p.queued[0].answer(reply{err: errNoAnswer})
		p.queued = p.queued[1:]
	}
}

func (p *pipeline) runSender() {
	for batch := p.nextBatch(); batch != nil; batch = p.nextBatch() {
		p.send(batch)
	}
}

// nextBatch returns the calls to send next, or nil when the sender should stop.
func (p *pipeline) nextBatch() []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queued) == 0 && p.senders == 1 {
		p.waitIdle()
	}
	now := time.Now()
	p.dropExpired(now)
	if len(p.queued) == 0 {
		p.queued = nil
		if p.senders--; p.senders > 0 {
			p.lastSent = time.Time{} // the other senders are stalled, so the next call must not wait for them
		}
		return nil
	}
	n := min(len(p.queued), maxBatch)
	batch := p.queued[:n:n]
	p.queued, p.lastSent = p.queued[n:], now
	return batch
}

func (p *pipeline) send(batch []call) {
	ctx, cancel := context.WithTimeout(context.Background(), tryTimeout+stallGrace)
	defer cancel()
	var runs []*scriptRun
	for merge := p.merge.Load(); len(batch) > 0; {
		n := 1
		for merge && n < min(len(batch), maxMerged) && batch[0].counter == "" && batch[n].counter == "" {
			n++
		}
		runs, batch = append(runs, newScriptRun(ctx, p.node.lockerID, batch[:n])), batch[n:]
	}
	p.execute(ctx, runs)

	// If Redis refused a merged run, send its calls again one by one, so that one bad key does
	// not fail the others.
	var separate []*scriptRun
	for _, run := range runs {
		if len(run.calls) == 1 || !run.failedWith("") {
			run.answer()
			continue
		}
		if run.failedWith("CROSSSLOT") {
			p.merge.Store(false) // the one address is a proxy for a cluster
		}
		for i := range run.calls {
			alone := newScriptRun(ctx, p.node.lockerID, run.calls[i:i+1])
			alone.repeated = true
			separate = append(separate, alone)
		}
	}
	p.execute(ctx, separate)
	for _, run := range separate {
		run.answer()
	}
}

// execute makes one round trip, and a second if Redis does not have the script.
func (p *pipeline) execute(ctx context.Context, runs []*scriptRun) {
	cmds := make([]redis.Cmder, len(runs))
	for i, run := range runs {
		cmds[i] = run.cmd
	}
	send(ctx, p.node.client, cmds...)
	var again []redis.Cmder
	for _, run := range runs {
		if run.failedWith("NOSCRIPT") {
			again = append(again, run.withSource(ctx))
		}
	}
	send(ctx, p.node.client, again...)
}
