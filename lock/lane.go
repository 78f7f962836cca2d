package lock

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	maxBatch  = 512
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
	client redis.UniversalClient

	mu       sync.Mutex
	queued   []*call
	senders  int
	lastSent time.Time
}

func (la *lane) add(c *call) {
	now := time.Now()
	la.mu.Lock()
	defer la.mu.Unlock()
	la.dropOverdue(now)
	if len(la.queued) >= maxQueued {
		c.finish(0, errBacklog)
		return
	}
	la.queued = append(la.queued, c)
	if la.senders == 0 || la.senders < maxSenders && now.Sub(la.lastSent) > overtakeAfter {
		la.senders++
		la.lastSent = now
		go la.drain()
	}
}

// dropOverdue fails the oldest calls once nobody waits for them, so that a Redis which
// comes back is not asked for locks that nobody wants.
func (la *lane) dropOverdue(now time.Time) {
	for len(la.queued) > 0 && now.Sub(la.queued[0].deadline) > stallGrace {
		la.queued[0].finish(0, errSilent)
		la.queued = la.queued[1:]
	}
}

func (la *lane) drain() {
	for batch := la.take(); batch != nil; batch = la.take() {
		la.send(batch)
	}
}

// take returns the next batch, or nil when the sender should stop.
func (la *lane) take() []*call {
	la.mu.Lock()
	defer la.mu.Unlock()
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

func (la *lane) send(batch []*call) {
	ctx, cancel := context.WithTimeout(context.Background(), tryTimeout+stallGrace)
	defer cancel()
	var again []*call
	for i, cmd := range la.pipeline(ctx, batch, (*call).byHash) {
		if lacksScript(cmd) {
			again = append(again, batch[i])
		} else {
			batch[i].finish(cmd.(*redis.IntCmd).Result())
		}
	}
	for i, cmd := range la.pipeline(ctx, again, (*call).bySource) {
		again[i].finish(cmd.(*redis.IntCmd).Result())
	}
}

func (la *lane) pipeline(ctx context.Context, calls []*call, as func(*call, context.Context) *redis.IntCmd) []redis.Cmder {
	if len(calls) == 0 {
		return nil
	}
	cmds := make([]redis.Cmder, len(calls))
	for i, c := range calls {
		cmds[i] = as(c, ctx)
	}
	send(ctx, la.client, cmds...)
	return cmds
}
