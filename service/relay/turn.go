package relay

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// unfitFor is how long a server takes no writes from others after its store has failed, or it
// has had too many. Another server may have the room, or a link to PostgreSQL that works.
const unfitFor = time.Second

// A Turn takes some writes to one target either through its lock or to the lock's holder. Its
// caller admits the writes, and then calls Begin, Await, Write and End.
type Turn struct {
	relay *Relay
	// target is nil if the writes need no lock, or if Redis is known to be down, which noLock then says.
	target  *target
	noLock  error
	relayed bool
}

// Begin starts the turn of first, and of any writes that go with it. End must follow.
func (r *Relay) Begin(first *likes.Request) Turn {
	if !r.config.Writer.NeedsLock(first) {
		return Turn{relay: r}
	}
	key, err := r.config.Writer.LockKey(first)
	if err != nil {
		return Turn{relay: r, noLock: err}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.targets[key]
	if t == nil {
		t = &target{key: key, rank: rank{time.Now().UnixMicro(), r.name}}
		r.targets[key] = t
	}
	t.turns++
	return Turn{relay: r, target: t}
}

// End ends the turn.
func (t *Turn) End() {
	if t.target == nil {
		return
	}
	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	if t.target.turns--; t.target.turns == 0 {
		t.relay.forgetIfIdle(t.target, time.Now())
	}
}

// LockOptions is how to take a target's lock. With more, it returns a new slice.
func (r *Relay) LockOptions(more ...lock.Option) []lock.Option {
	return append(slices.Clip(r.lockOptions), more...)
}

// LockKey names the lock. It is for the function that Await calls.
func (t *Turn) LockKey() string { return t.target.key }

// Await returns nil when Write is to follow, and otherwise the error of writes that were not applied.
//
// It sends the writes to the holder that this server follows. If there is none, it calls acquire to
// take the lock with LockOptions(more...), and again if that wait ends in an offer that comes to nothing.
func (t *Turn) Await(ctx context.Context, acquire func(more ...lock.Option) error, run ...*likes.Request) error {
	first, err := run[0], t.noLock
	for again := false; t.target != nil; again = true {
		outcome := t.relay.send(ctx, t.target, run)
		if t.relayed = outcome == Answered || outcome == Unanswered; t.relayed {
			return nil
		}
		if again || outcome != notTried {
			err = acquire(lock.WithWait(max(0, time.Until(first.Deadline))))
		} else {
			err = acquire()
		}
		if !errors.Is(err, ErrOffered) {
			break
		}
	}
	if err == nil {
		return nil
	}
	err = t.relay.config.Writer.LockFailed(first, err)
	for _, r := range run {
		r.Deadline = first.Deadline // LockFailed may have moved it.
	}
	return err
}

// Write gives each write its Result, unless the holder has done so.
func (t *Turn) Write(ctx context.Context, run ...*likes.Request) {
	r := t.relay
	if t.relayed {
		return
	}
	if t.target != nil {
		r.mu.Lock()
		t.target.heldAt = time.Now()
		r.mu.Unlock()
	}
	r.config.Writer.Write(ctx, run...)
	if t.target != nil && slices.ContainsFunc(run, storeFailed) {
		r.standDown()
	}
}

func storeFailed(r *likes.Request) bool {
	return r.Result.Err != nil && model.StoreFailed(r.Result.Err)
}

// standDown has this server take no writes from others for unfitFor.
func (r *Relay) standDown() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unfitUntil = time.Now().Add(unfitFor)
}
