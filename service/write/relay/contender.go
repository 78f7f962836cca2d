package relay

import (
	"context"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// unfitFor is how long a server takes no writes from others after its store has failed, or it
// has had too many. Another server may have the room, or a link to PostgreSQL that works.
const unfitFor = time.Second

// Contender is a run of writes that wants a target's lock. It tells the relay that this server is
// busy with the target, and whether it holds the lock.
type Contender struct {
	relay  *Relay
	target *target
}

// Contend enters a run of writes for the lock with this key. Leave must follow.
func (r *Relay) Contend(key string) Contender {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.targets[key]
	if t == nil {
		t = &target{key: key, rank: rank{time.Now().UnixMicro(), r.name}}
		r.targets[key] = t
	}
	t.contenders++
	return Contender{relay: r, target: t}
}

// Leave ends the contention.
func (c Contender) Leave() {
	c.relay.mu.Lock()
	defer c.relay.mu.Unlock()
	c.target.contenders--
	if c.target.contenders == 0 {
		c.relay.forgetIfIdle(c.target, time.Now())
	}
}

// SendToHolder passes run to the holder that this server follows, if there is one. If it returns true, each
// write has its Result. Otherwise none was applied or will be. Another server's write is never passed on.
func (c Contender) SendToHolder(ctx context.Context, run []*model.Write) bool {
	if run[0].Relayed {
		return false
	}
	outcome := c.relay.send(ctx, c.target, run)
	return outcome == Answered || outcome == Unanswered
}

// Holding notes that this server has the lock, so that it offers to commit for the others.
func (c Contender) Holding() {
	c.relay.mu.Lock()
	defer c.relay.mu.Unlock()
	c.target.heldAt = time.Now()
}

// Committed takes the results of a run that was written under the lock.
func (c Contender) Committed(run []*model.Write) {
	for _, write := range run {
		write.Result.HadLock = true
	}
	if slices.ContainsFunc(run, storeFailed) {
		c.relay.standDown()
	}
}

func storeFailed(w *model.Write) bool { return w.Result.Err != nil && model.StoreFailed(w.Result.Err) }

// standDown has this server take no writes from others for unfitFor.
func (r *Relay) standDown() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unfitUntil = time.Now().Add(unfitFor)
}
