package lock

import (
	"fmt"
	"math"
	"time"
)

const (
	defaultWait  = 5 * time.Second
	defaultLease = 3 * time.Second
	minLease     = 10 * time.Millisecond
)

// Forever is the value for [WithWait] that makes an acquire wait as long as its context lasts.
const Forever time.Duration = math.MaxInt64

// An Option changes how a lock is taken. Those given to [New] are the defaults of every
// acquire, and those given to an acquire are applied after them.
type Option func(*config)

// Hooks observe locks, for metrics and logs. Any may be nil. They are called
// concurrently, must return quickly, and are not called for a re-entry.
type Hooks struct {
	// Waited is called when an acquire ends, with its error if it failed.
	Waited func(key string, waited time.Duration, err error)
	// Held is called when a lock is released.
	Held func(key string, held time.Duration)
	// Lost is called at most once for a lock, with an error that matches [ErrLost].
	Lost func(key string, err error)
}

// mode says who else may hold the lock at the same time. A higher mode excludes fewer.
type mode uint8

const (
	modeExclusive mode = iota
	modeShared
	modeRead
)

// holdSettings are the settings that callers must have in common to share one hold.
type holdSettings struct {
	mode     mode
	permits  int // above zero, a read hold has one caller, and waits until there are fewer holds than this
	replicas int
	lease    time.Duration
	maxHold  time.Duration
}

type config struct {
	holdSettings
	wait       time.Duration
	spin       time.Duration
	fixedLease bool
	failFast   bool
	detached   bool
	invalid    error // an option was given a value that it refuses
	hooks      Hooks
	onBlocked  func(key string, dismiss func(error))

	// These belong to the Locker. An option that sets one also sets lockerOnly, so that an
	// acquire can refuse that option.
	prefix      string
	onWakeError func(error)
	lockerOnly  bool
}

// WithWait sets how long an acquire waits for the lock: 5 s by default. Zero tries once,
// and [Forever] leaves the limit to the context. However short the wait, a first try is given
// its second to be answered, as is a release that is already on its way.
func WithWait(d time.Duration) Option {
	return func(c *config) { c.wait = d }
}

// WithLease sets how long the lock outlives a holder that dies: 3 s by default, and at
// least 10 ms. The lease is renewed until the lock is released.
func WithLease(d time.Duration) Option {
	return func(c *config) { c.lease, c.fixedLease = d, false }
}

// WithFixedLease sets a lease that is never renewed.
func WithFixedLease(d time.Duration) Option {
	return func(c *config) { c.lease, c.fixedLease = d, true }
}

// WithMaxHold stops renewal so that the lock is free d after it was taken, even if its
// holder hangs. The holder's context ends shortly before. Zero, the default, is no limit.
func WithMaxHold(d time.Duration) Option {
	return func(c *config) { c.maxHold = d }
}

// WithSharedHold admits, on one acquisition, all of this Locker's callers who then wait
// for the key with this option. Latecomers may join for up to 50 ms after Redis last said
// that no other Locker waits, and while they keep coming Redis is asked again before that
// time is up. Otherwise they wait for the next acquisition. Other Lockers are kept out, but
// those admitted run at the same time, so something else must order their work. Release does
// not wait for Redis.
func WithSharedHold() Option {
	return func(c *config) { c.mode, c.permits = modeShared, 0 }
}

// WithRead takes the read side of the lock. Readers in any process hold it together.
// They queue behind a writer that came first, so writers do not starve.
func WithRead() Option {
	return func(c *config) { c.mode, c.permits = modeRead, 0 }
}

// WithPermits makes the key a semaphore: at most n callers, of all processes together, hold it
// at once. Each has a lease of its own, so the permit of a holder that dies comes back. Give
// every acquire of the key the same n: each waits until there are fewer holders than its own.
//
// On a quorum of several nodes the acquire fails with [errors.ErrUnsupported], because more
// than n callers could each get a majority.
func WithPermits(n int) Option {
	return func(c *config) {
		c.mode, c.permits = modeRead, n
		if n < 1 {
			c.invalid = fmt.Errorf("lock: a semaphore needs at least one permit, not %d", n)
		}
	}
}

// WithDetachedHold lets the context of the acquire end only the wait. The lock's context keeps
// its values, but not its deadline or cancellation, and ends only on Release or a loss.
func WithDetachedHold() Option {
	return func(c *config) { c.detached = true }
}

// WithSpin has a waiter ask Redis at this interval, 250 ms at most, and not subscribe.
// It keeps its place in the queue. Zero, the default, wakes by pub/sub.
func WithSpin(interval time.Duration) Option {
	return func(c *config) { c.spin = interval }
}

// WithReplicas counts a lock as taken or renewed, and a token as issued, only once n
// replicas have it. If they do not within half a second, that try is [ErrUnavailable].
func WithReplicas(n int) Option {
	return func(c *config) { c.replicas = n }
}

// WithFailFast returns [ErrUnavailable] as soon as one try for the key fails, which takes
// a second or two if Redis is silent. Without it, tries go on until the wait ends.
func WithFailFast() Option {
	return func(c *config) { c.failFast = true }
}

// WithHooks sets the hooks, in place of any set before.
func WithHooks(hooks Hooks) Option {
	return func(c *config) { c.hooks = hooks }
}

// WithBlockedHandler has fn called whenever Redis answers that someone else has the lock, if
// this caller is first in its Locker's line: at once, and then at each poll. fn must return
// quickly. It is for callers that have another way to get their work done.
//
// dismiss may be called then or at any later time. It ends the wait of all the Locker's callers
// that have this option and then wait for the key. Their acquires return its argument, which
// may not be nil.
func WithBlockedHandler(fn func(key string, dismiss func(error))) Option {
	return func(c *config) { c.onBlocked = fn }
}

// WithPrefix puts prefix before every Redis key and channel of a Locker, so that its Redis
// user can be limited to them. With "shop:", the lock "order:42" is the key "shop:order:42".
// Hooks get the key as the caller gave it. The prefix may have no braces, and a key under it
// may have a "{" only as the start of a hash tag. Only [New] and [NewQuorum] take this option.
//
// A Locker without the prefix takes the same lock by its full name. It has a token counter of
// its own, so only Redis's clock orders the fencing tokens of the two.
func WithPrefix(prefix string) Option {
	return func(c *config) { c.prefix, c.lockerOnly = prefix, true }
}

// WithWakeErrorHandler has fn called when Redis refuses the Locker's subscription, or its
// message to a waiter, as an ACL may. Locks still work, but each hand-over then takes up to
// 250 ms, until the waiter polls. fn is called at most once a minute for each of the two
// causes, perhaps concurrently, and must return quickly. Only [New] and [NewQuorum] take
// this option.
func WithWakeErrorHandler(fn func(error)) Option {
	return func(c *config) { c.onWakeError, c.lockerOnly = fn, true }
}

// apply runs the options and checks the result. It turns a fixed lease into a maxHold of the
// same length.
func (c *config) apply(opts []Option) error {
	for _, opt := range opts {
		opt(c)
	}
	if c.lockerOnly {
		return errLockerOption
	}
	if c.invalid != nil {
		return c.invalid
	}
	if c.wait < 0 || c.spin < 0 || c.maxHold < 0 || c.replicas < 0 {
		return fmt.Errorf("lock: a setting is negative: wait %v, spin %v, longest hold %v, replicas %d",
			c.wait, c.spin, c.maxHold, c.replicas)
	}
	if c.maxHold > 0 {
		c.lease = min(c.lease, c.maxHold)
	}
	if c.fixedLease {
		c.maxHold = c.lease
	}
	if c.lease < minLease {
		return fmt.Errorf("lock: a lease or longest hold of %v is under the minimum of %v", c.lease, minLease)
	}
	return nil
}
