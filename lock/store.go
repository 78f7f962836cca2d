package lock

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/redis/go-redis/v9"
)

// tryTimeout is how long Redis has to answer. redsync's default, 5% of the lease, would
// make a busy machine look like an outage.
const tryTimeout = time.Second

// A claim names one try for a key and, if that is granted, the hold.
type claim struct {
	terms
	key           string
	first, number int64
}

// A store takes, renews and releases claims through redsync, which asks the nodes and
// judges the quorum and the time left. Each node is a redsync pool that runs script.lua
// in place of redsync's own commands.
type store struct {
	name    string
	poll    time.Duration
	nodes   []*node
	redsync *redsync.Redsync
}

func newStore(name string, clients []redis.UniversalClient) *store {
	s := &store{name: name, poll: pollInterval}
	pools := make([]redsyncredis.Pool, len(clients))
	for i, client := range clients {
		s.nodes = append(s.nodes, newNode(client))
		pools[i] = s.nodes[i]
	}
	s.redsync = redsync.New(pools...)
	return s
}

func (s *store) placeLifetime() time.Duration {
	return placePolls * s.poll
}

// A tryResult has a nil err if the lock was taken, and otherwise ErrTimeout or ErrUnavailable.
type tryResult struct {
	err     error
	partial bool  // some nodes granted it, but too few or too late
	release error // the outcome of releasing the Locker's previous hold, if it had one
}

// try takes the lock, or else a place in its queue for a caller who has waited since then.
func (s *store) try(c claim, since time.Time) tryResult {
	verb, age := "write", int64(-1)
	if c.mode == modeRead {
		verb = "read"
	}
	if len(s.nodes) == 1 {
		age = time.Since(since).Microseconds()
	}
	r := s.newRound(c, verb, millis(c.lease), millis(s.placeLifetime()), since.UnixMicro(), age)
	r.trying = true
	defer r.finish()

	err := s.mutex(c.key, c.lease).TryLockContext(r)
	result := tryResult{release: r.holdError(err)}
	if err != nil {
		result.err, result.partial = ErrTimeout, r.granted.Load() > 0
		if !r.heard() {
			result.err = unavailable(err)
		}
	}
	return result
}

// renew returns nil, ErrLost, or ErrUnavailable if it is worth another attempt.
func (s *store) renew(c claim, lease, timeout time.Duration) error {
	r := s.newRound(c, "renew", millis(lease))
	defer r.finish()
	ctx, cancel := context.WithTimeout(r, timeout)
	defer cancel()
	renewed, err := s.mutex(c.key, lease).ExtendContext(ctx)
	switch {
	case renewed:
		return nil
	case r.disowned():
		return errLostGone
	default:
		return unavailable(err)
	}
}

// release gives up whatever the claim's pursuit has in Redis: the lock, or a place.
func (s *store) release(c claim) error {
	c.replicas = 0 // a release that is lost in a failover only makes others wait
	r := s.newRound(c, "release")
	defer r.finish()
	ctx, cancel := context.WithTimeout(r, tryTimeout)
	defer cancel()
	_, err := s.mutex(c.key, c.lease).UnlockContext(ctx)
	return r.holdError(err)
}

func (s *store) mutex(key string, lease time.Duration) *redsync.Mutex {
	m := s.redsync.NewMutex(key)
	redsync.WithExpiry(lease).Apply(m)
	redsync.WithTimeoutFactor(float64(tryTimeout) / float64(max(lease, 1))).Apply(m)
	redsync.WithDriftFactor(0.1).Apply(m) // the tenth that a hold keeps in hand
	redsync.WithFailFast(true).Apply(m)   // a frozen minority delays nobody
	redsync.WithGenValueFunc(noValue).Apply(m)
	return m
}

// noValue spares redsync a random value: the script is given the claim's id.
func noValue() (string, error) { return "", nil }

// command builds the script's keys and arguments, which its header explains.
func (s *store) command(c claim, counter, verb string, rest ...any) []any {
	args := append(make([]any, 0, 7+len(rest)), 2, c.key, queueKey(c.key))
	if counter != "" {
		args[0] = 3
		args = append(args, counter)
	}
	args = append(args, verb, s.name+":"+strconv.FormatInt(c.number, 10), c.first)
	return append(args, rest...)
}

// millis rounds up, so that Redis never ends a lease before its holder does.
func millis(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

// unavailable keeps only the text of cause. A try's own deadline must not match
// context.DeadlineExceeded, which tells callers that their context ended.
func unavailable(cause error) error {
	return fmt.Errorf("%w: %v", ErrUnavailable, cause) //nolint:errorlint // See above.
}
