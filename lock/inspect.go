package lock

import (
	"context"
	_ "embed" // for the script
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed inspect.lua
var inspectSource string

// Status is what Redis knows of a lock at one moment.
type Status struct {
	// Holders is empty if the lock is free. Readers and a semaphore may have several.
	Holders []Holder
	// Waiting counts the Lockers in the queue, each once however many of its callers wait.
	// Callers that wait behind an exclusive or shared hold of their own Locker are not in the
	// queue, and neither is a stock redsync mutex.
	Waiting int
}

// A Holder is one hold on a lock. Callers that share a hold, or re-enter it, are one Holder.
type Holder struct {
	// ID begins with the holder's host name and process id, as in "web-1/4127/…". For a stock
	// redsync mutex it is a random value.
	ID string
	// Lease is how long the hold lasts unless it is renewed. It is negative for a key that
	// another program has set without an expiry.
	Lease time.Duration
}

// Inspect says who holds the lock named key and how many wait. It changes nothing. It waits
// about a second at most, and fails with [ErrUnavailable] or the error of ctx. On a quorum a
// majority must answer, and a holder is listed if any node knows it.
func (lr *Locker) Inspect(ctx context.Context, key string) (Status, error) {
	return lr.inspect(ctx, key, "show")
}

// ForceRelease takes the lock from all its holders, hands it to those who wait, and returns
// its status from just before. It fails as [Locker.Inspect] does, and may have taken effect even so.
//
// A holder hears of it within a third of its lease: its context ends with [ErrLost]. Until then
// it may work beside its successor, so this is for a holder that is stuck.
func (lr *Locker) ForceRelease(ctx context.Context, key string) (Status, error) {
	return lr.inspect(ctx, key, "release")
}

func (lr *Locker) inspect(ctx context.Context, name, verb string) (Status, error) {
	key, err := redisKey(lr.store.prefix, name)
	switch {
	case err != nil:
		return Status{}, err
	case ctx.Err() != nil:
		return Status{}, contextError(ctx)
	case lr.closed.Load():
		return Status{}, errClosed
	}
	status, err := lr.store.inspect(ctx, key, verb)
	if err == nil && verb == "release" {
		// Any release hands a free lock on, even this one, which names no hold. If it fails,
		// the first waiter finds the lock free when it polls.
		_ = lr.store.release(claim{key: key})
	}
	return status, err
}

// sentOnce keeps go-redis from repeating a command whose reply was lost. A repeated forced
// release would take the lock from the next holder too.
type sentOnce struct{ *redis.Cmd }

func (sentOnce) NoRetry() bool { return true }

// inspect runs inspect.lua on every node, and merges the answers.
func (s *store) inspect(ctx context.Context, key, verb string) (status Status, err error) {
	limited, cancel := context.WithTimeout(ctx, tryTimeout+stallGrace)
	defer cancel()
	answers := make(chan *redis.Cmd, len(s.nodes))
	for _, n := range s.nodes {
		go func() {
			cmd := redis.NewCmd(limited, "eval", inspectSource, 2, key, queueKey(key), verb)
			cmd.SetFirstKeyPos(3)
			cmd.SetErr(n.client.Process(limited, sentOnce{cmd}))
			answers <- cmd
		}()
	}

	answered, cause := 0, errNoAnswer
	for range s.nodes {
		select {
		case cmd := <-answers:
			if reply, err := cmd.Slice(); err != nil {
				cause = err
			} else {
				status.merge(reply)
				answered++
			}
		case <-limited.Done():
		}
	}
	switch {
	case answered > len(s.nodes)/2:
		return status, nil
	case ctx.Err() != nil:
		return Status{}, contextError(ctx)
	default:
		return Status{}, unavailable(cause)
	}
}

// merge adds one node's reply to the status.
func (s *Status) merge(reply []any) {
	s.Waiting = max(s.Waiting, int(reply[0].(int64)))
	for pair := range slices.Chunk(reply[1:], 2) {
		id, ms := pair[0].(string), pair[1].(int64)
		holder := Holder{ID: id, Lease: time.Duration(ms) * time.Millisecond}
		if !slices.ContainsFunc(s.Holders, func(known Holder) bool { return known.ID == holder.ID }) {
			s.Holders = append(s.Holders, holder)
		}
	}
}
