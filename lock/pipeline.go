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
// goroutine that sends batches, and normally only one has a batch in flight.
//
// The exception is a batch of nothing but background calls, which holds back no other sort of
// call. A lone caller's next try would otherwise wait a round trip for its last release.
type pipeline struct {
	node *node
	// merge puts many calls in one run of the script, which costs Redis half as much. It
	// is off where keys may be on different servers.
	merge atomic.Bool

	mu       sync.Mutex
	queued   []call
	awaited  bool    // some queued call is not a background call
	latest   *flight // the batch that was sent last, or nil if it has been answered
	senders  int
	idle     []chan *flight // one for each parked sender, which stops if it gets nil
	timerSet bool           // a timer will call dispatch
}

// A flight is a sender's turn to send one batch.
type flight struct {
	began      time.Time
	background bool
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
	p.queued, p.awaited = append(p.queued, c), p.awaited || !c.background
	p.dispatch(now)
}

// due reports whether the queued calls should be sent now.
func (p *pipeline) due(now time.Time) bool {
	return len(p.queued) > 0 && (p.latest == nil || p.latest.background && p.awaited || now.Sub(p.latest.began) > p.node.stalledAfter)
}

// dispatch wakes or starts a sender if the queued calls need one. If they should wait for the
// batch in flight, it sets a timer to check again.
func (p *pipeline) dispatch(now time.Time) {
	switch due := p.due(now); {
	case due && len(p.idle) > 0:
		p.latest = &flight{began: now}
		p.idle[len(p.idle)-1] <- p.latest
		p.idle = p.idle[:len(p.idle)-1]
	case due && p.senders < maxSenders:
		p.senders++
		p.latest = &flight{began: now}
		go p.runSender(p.latest)
	case len(p.queued) > 0:
		p.dispatchLater()
	}
}

// dispatchLater sets the timer, which also stops the senders that are parked by then.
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
		for _, wake := range p.idle {
			wake <- nil
		}
		p.senders, p.idle = p.senders-len(p.idle), nil
	})
}

// dropExpired fails the queued calls whose deadline has passed, so that a Redis that comes
// back is not asked for locks that nobody wants.
func (p *pipeline) dropExpired(now time.Time) {
	for len(p.queued) > 0 && now.Sub(p.queued[0].deadline) > stallGrace {
		p.queued[0].answer(reply{err: errNoAnswer})
		p.queued = p.queued[1:]
	}
}

func (p *pipeline) runSender(f *flight) {
	for wake := make(chan *flight, 1); f != nil; f = <-wake {
		p.send(p.take(f))
		p.land(f, wake)
	}
}

// take removes the batch of f from the queue.
func (p *pipeline) take(f *flight) []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropExpired(time.Now())
	n := min(len(p.queued), maxBatch)
	batch := p.queued[:n:n]
	f.background = !p.awaited
	if p.queued = p.queued[n:]; len(p.queued) == 0 {
		p.queued, p.awaited = nil, false
	}
	return batch
}

// land ends f and parks its sender, which gets the next batch at once if one is due. Parking
// saves a new goroutine from growing its stack for go-redis, which is a good part of an
// uncontended lock's time.
func (p *pipeline) land(f *flight, wake chan *flight) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest == f {
		p.latest = nil
	}
	p.idle = append(p.idle, wake)
	p.dispatch(time.Now())
	p.dispatchLater()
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
