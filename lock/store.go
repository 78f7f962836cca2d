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

// A claim identifies one try for a key and, if Redis grants the try, the hold that results.
type claim struct {
	holdSettings
	key    string
	first  int64 // the number at which the attempt began
	number int64 // the number of this try
}

// A store takes, renews and releases locks in Redis. Taking and renewing go through redsync,
// which asks all nodes at once and checks that a majority agreed with enough of the lease
// left. Each node is a redsync pool that runs script.lua in place of redsync's commands.
type store struct {
	poll       time.Duration
	prefix     string
	wakeErrors *wakeErrors
	nodes      []*node
	redsync    *redsync.Redsync
}

func newStore(name, prefix string, clients []redis.UniversalClient, wakeErrors *wakeErrors) *store {
	s := &store{poll: pollInterval, prefix: prefix, wakeErrors: wakeErrors}
	pools := make([]redsyncredis.Pool, len(clients))
	for i, client := range clients {
		s.nodes = append(s.nodes, newNode(name, client))
		pools[i] = s.nodes[i]
	}
	s.redsync = redsync.New(pools...)
	return s
}

func (s *store) entryTTL() time.Duration {
	return entryPolls * s.poll
}

// A tryResult has a nil err if the lock was taken, and otherwise ErrTimeout or ErrUnavailable.
type tryResult struct {
	err           error
	partial       bool  // some nodes granted it, but too few or too late
	othersWaiting bool  // other Lockers wait for it
	release       error // the outcome of releasing the Locker's previous hold, if it had one
}

// try takes the lock, or else enters the Redis queue for a caller that began to wait at since.
// If the nodes of a quorum disagree, the slowest get at least grace to answer.
func (s *store) try(c claim, since time.Time, grace time.Duration) tryResult {
	req := request{
		claim: c, verb: "write", amount: millis(c.lease), entryTTL: s.entryTTL(), since: since.UnixMicro(), age: -1,
		prefix: s.prefix,
	}
	if c.mode == modeRead {
		req.verb = "read"
	}
	if len(s.nodes) == 1 {
		req.age = time.Since(since).Microseconds()
	}
	v := s.newVote(req)
	v.grace = max(grace, splitGrace)
	defer v.finish()

	err := s.mutex(c.key, c.lease).TryLockContext(v)
	result := tryResult{othersWaiting: v.othersWaiting.Load(), release: v.holdError(err)}
	if err != nil {
		result.err, result.partial = ErrTimeout, v.granted.Load() > 0
		if !v.quorumAnswered() || v.granted.Load() >= v.quorum() { // a majority granted it, but too late for the lease
			result.err = unavailable(err)
		}
	}
	return result
}

// confirm asks whether a hold is still in force. The verb "renew" also gives it a new lease, and
// "check" does not. Its error is nil, ErrLost, or ErrUnavailable if it is worth repeating.
func (s *store) confirm(verb string, c claim, lease, timeout time.Duration) (othersWaiting bool, err error) {
	v := s.newVote(request{claim: c, verb: verb, amount: millis(lease)})
	ctx, cancel := context.WithTimeout(v, timeout)
	defer cancel()
	renewed, err := s.mutex(c.key, lease).ExtendContext(ctx)
	switch {
	case renewed:
		return v.othersWaiting.Load(), nil
	case v.holdIsGone():
		return false, errLostGone
	default:
		return false, unavailable(err)
	}
}

// startRelease removes whatever the claim's attempt has in Redis: the lock, or its entry in
// the queue. It calls done, which must not block, once the outcome is known. It does not use
// redsync's Unlock, which blocks, and so would cost two goroutines even when nobody waits.
func (s *store) startRelease(c claim, background bool, done func(error)) {
	c.replicas = 0 // a release that is lost in a failover only makes others wait
	v := s.newVote(request{claim: c, verb: "release"})
	// A try replaces its Locker's older hold, so it may overtake the release. Only a read hold stays.
	background = background && c.mode != modeRead
	release := call{request: &v.request, background: background, deadline: time.Now().Add(tryTimeout), answer: func(got reply) {
		if v.count(got) {
			done(v.holdError(got.err))
		}
	}}
	for _, n := range s.nodes {
		n.submit(release)
	}
}

func (s *store) release(c claim) error {
	outcome := make(chan error, 1)
	s.startRelease(c, false, func(err error) { outcome <- err })
	timer := time.NewTimer(tryTimeout + stallGrace)
	defer timer.Stop()
	select {
	case err := <-outcome:
		return err
	case <-timer.C:
		return unavailable(errNoAnswer)
	}
}

func (s *store) mutex(key string, lease time.Duration) *redsync.Mutex {
	m := s.redsync.NewMutex(key)
	redsync.WithExpiry(lease).Apply(m)
	redsync.WithTimeoutFactor(float64(tryTimeout) / float64(lease)).Apply(m)
	redsync.WithDriftFactor(0.1).Apply(m) // a hold, too, counts as lost for the last tenth of its lease
	redsync.WithFailFast(true).Apply(m)   // a frozen minority delays nobody
	redsync.WithGenValueFunc(noValue).Apply(m)
	return m
}

// noValue keeps redsync from generating a random value. The script stores the claim's id
// instead.
func noValue() (string, error) { return "", nil }

// unavailable keeps only the text of cause. A try's own deadline must not match
// context.DeadlineExceeded, which tells callers that their context ended.
func unavailable(cause error) error {
	return fmt.Errorf("%w: %v", ErrUnavailable, cause) //nolint:errorlint // See above.
}
