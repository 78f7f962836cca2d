package lock

import (
	"context"
	"fmt"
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

// A store takes and renews claims through redsync, which asks the nodes and
// judges the quorum and the time left. Each node is a redsync pool that runs script.lua
// in place of redsync's own commands.
type store struct {
	poll    time.Duration
	nodes   []*node
	redsync *redsync.Redsync
}

func newStore(name string, clients []redis.UniversalClient) *store {
	s := &store{poll: pollInterval}
	pools := make([]redsyncredis.Pool, len(clients))
	for i, client := range clients {
		s.nodes = append(s.nodes, newNode(name, client))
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
	rivals  bool  // other Lockers wait for it
	release error // the outcome of releasing the Locker's previous hold, if it had one
}

// try takes the lock, or else a place in its queue for a caller who has waited since then.
// If a quorum's vote is split, the last nodes get at least grace to settle it.
func (s *store) try(c claim, since time.Time, grace time.Duration) tryResult {
	req := request{
		claim: c, verb: "write", amount: millis(c.lease), place: s.placeLifetime(), since: since.UnixMicro(), age: -1,
	}
	if c.mode == modeRead {
		req.verb = "read"
	}
	if len(s.nodes) == 1 {
		req.age = time.Since(since).Microseconds()
	}
	r := s.newRound(req)
	r.grace = max(grace, splitGrace)
	defer r.finish()

	err := s.mutex(c.key, c.lease).TryLockContext(r)
	result := tryResult{rivals: r.rivals.Load(), release: r.holdError(err)}
	if err != nil {
		result.err, result.partial = ErrTimeout, r.granted.Load() > 0
		if !r.heard() || r.granted.Load() >= r.quorum() { // the second: too late for the lease
			result.err = unavailable(err)
		}
	}
	return result
}

// renew returns nil, ErrLost, or ErrUnavailable if it is worth another attempt.
func (s *store) renew(c claim, lease, timeout time.Duration) error {
	r := s.newRound(request{claim: c, verb: "renew", amount: millis(lease)})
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

// startRelease gives up whatever the claim's pursuit has in Redis: the lock, or a place.
// It calls done, which must not block, once the outcome is known. It goes round redsync,
// whose Unlock would cost a release that nobody waits for two goroutines.
func (s *store) startRelease(c claim, done func(error)) {
	c.replicas = 0 // a release that is lost in a failover only makes others wait
	r := s.newRound(request{claim: c, verb: "release"})
	release := call{request: &r.request, deadline: time.Now().Add(tryTimeout), answer: func(got reply) {
		if r.count(got) {
			done(r.holdError(got.err))
		}
	}}
	for _, n := range s.nodes {
		n.submit(release)
	}
}

func (s *store) release(c claim) error {
	outcome := make(chan error, 1)
	s.startRelease(c, func(err error) { outcome <- err })
	timer := time.NewTimer(tryTimeout + stallGrace)
	defer timer.Stop()
	select {
	case err := <-outcome:
		return err
	case <-timer.C:
		return unavailable(errSilent)
	}
}

func (s *store) mutex(key string, lease time.Duration) *redsync.Mutex {
	m := s.redsync.NewMutex(key)
	redsync.WithExpiry(lease).Apply(m)
	redsync.WithTimeoutFactor(float64(tryTimeout) / float64(lease)).Apply(m)
	redsync.WithDriftFactor(0.1).Apply(m) // the tenth that a hold keeps in hand
	redsync.WithFailFast(true).Apply(m)   // a frozen minority delays nobody
	redsync.WithGenValueFunc(noValue).Apply(m)
	return m
}

// noValue spares redsync a random value: the script is given the claim's id.
func noValue() (string, error) { return "", nil }

// unavailable keeps only the text of cause. A try's own deadline must not match
// context.DeadlineExceeded, which tells callers that their context ended.
func unavailable(cause error) error {
	return fmt.Errorf("%w: %v", ErrUnavailable, cause) //nolint:errorlint // See above.
}
