package lock

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Locker takes locks on one Redis deployment. It is safe for concurrent use, and a
// process needs only one.
type Locker struct {
	defaults   config
	store      *store
	subscriber *subscriber

	tryNumbers atomic.Int64 // the number of the latest try
	seed       maphash.Seed
	shards     [64]shard

	// Background work starts only under a shard's mutex, and only while closed is false. Close
	// locks every shard in turn before it waits, so no work can start during that wait.
	closed     atomic.Bool
	background sync.WaitGroup
}

// A shard holds the local queues of some keys. Its mutex guards them, with their waiters and
// holds.
type shard struct {
	mu     sync.Mutex
	queues map[string]*localQueue
}

// New returns a Locker on one Redis or a Sentinel group, given a [*redis.Client], or on a
// Cluster, given a [*redis.ClusterClient]. The options are the defaults of every acquire.
// The client stays the caller's, to close after the Locker.
func New(client redis.UniversalClient, opts ...Option) *Locker {
	return NewQuorum([]redis.UniversalClient{client}, opts...)
}

// NewQuorum returns a Locker that holds a lock when it has it on more than half of these
// independent servers: the Redlock algorithm. It panics if there are none.
func NewQuorum(clients []redis.UniversalClient, opts ...Option) *Locker {
	if len(clients) == 0 {
		panic("lock: NewQuorum needs at least one client")
	}
	name := newLockerID()
	lr := &Locker{
		defaults: config{holdSettings: holdSettings{lease: defaultLease}, wait: defaultWait},
		seed:     maphash.MakeSeed(),
	}
	for _, opt := range opts {
		opt(&lr.defaults)
	}
	lr.defaults.lockerOnly = false
	wakeErrors := newWakeErrors(lr.defaults.onWakeError)
	lr.store = newStore(name, lr.defaults.prefix, clients, wakeErrors)
	lr.subscriber = newSubscriber(lr, name, wakeErrors)
	for i := range lr.shards {
		lr.shards[i].queues = make(map[string]*localQueue)
	}
	return lr
}

// Acquire waits for the lock named key, which is its Redis key, after any [WithPrefix]. It
// fails with [ErrTimeout], [ErrUnavailable] or the error of ctx, which is [ErrLost] if ctx is
// that of a lost lock. The caller must release the lock, even after ctx has ended: until then
// it is renewed.
//
// If ctx comes from the context of a lock that this Locker still holds on key, Acquire
// re-enters that lock, and the key is free when both have been released. Re-entries of one
// exclusive lock or permit take turns, so goroutines that share its context exclude each other.
// A nested acquire must therefore use the innermost lock's context, or it waits for itself.
func (lr *Locker) Acquire(ctx context.Context, key string, opts ...Option) (*Lock, error) {
	return lr.acquire(ctx, key, time.Now(), nil, opts)
}

// TryAcquire is [Locker.Acquire] without a wait, whatever [WithWait] says. If others have the
// lock, or wait for it, ok is false and there is no error.
func (lr *Locker) TryAcquire(ctx context.Context, key string, opts ...Option) (held *Lock, ok bool, err error) {
	held, err = lr.Acquire(ctx, key, append(slices.Clip(opts), WithWait(0))...)
	if errors.Is(err, ErrTimeout) {
		return nil, false, nil
	}
	return held, err == nil, err
}

// AcquireAll takes every key within one wait, or none. It takes them in sorted order, so
// callers that name them in different orders cannot deadlock. Losing any key ends the
// lock's context, and Release frees them all.
func (lr *Locker) AcquireAll(ctx context.Context, keys []string, opts ...Option) (*Lock, error) {
	if len(keys) == 0 {
		return nil, errNoKey
	}
	start := time.Now()
	var last *Lock
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		next, err := lr.acquire(ctx, key, start, last, opts)
		if err != nil {
			if last != nil {
				_ = last.Release() // err says more, and an unreleased key ends with its lease
			}
			return nil, err
		}
		last = next
	}
	return last, nil
}

// Do runs fn under the lock, with the lock's context, and releases it even if fn panics.
// It returns the error of the acquire, or that of fn joined with [ErrLost] if the lock
// was lost. A release that does not reach Redis is no error here, since the work was
// done under the lock and the lease will end.
func (lr *Locker) Do(ctx context.Context, key string, fn func(context.Context) error, opts ...Option) (err error) {
	l, err := lr.Acquire(ctx, key, opts...)
	if err != nil {
		return err
	}
	defer func() {
		if lost := l.Release(); errors.Is(lost, ErrLost) {
			err = errors.Join(err, lost)
		}
	}()
	return fn(l.Context())
}

// Close fails all waiters with [ErrUnavailable], waits for releases on their way to Redis
// and ends the subscription. It takes about two seconds at most, even if Redis is silent.
// A lock that is still held is no longer renewed and its context ends with [ErrLost], but
// it stays in Redis until it is released or its lease ends.
func (lr *Locker) Close() {
	lr.closed.Store(true)
	var lost []*Lock
	lr.eachQueue(func(q *localQueue) {
		q.failWaiters(errClosed, func(*Lock) bool { return true })
		for _, h := range q.holds {
			h.timer.Stop()
			lost = append(lost, h.markLost(errLostClosed)...)
		}
	})
	reportLost(lost, errLostClosed)

	// Only the client's own timeout can end a command that Redis does not answer, and the
	// client may have none. So wait only as long as an attempt needs to finish its try and
	// then leave the Redis queue.
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		lr.subscriber.close()
		lr.background.Wait()
	}()
	select {
	case <-stopped:
	case <-time.After(2 * (tryTimeout + stallGrace)):
	}
}

// acquire takes one key, with a wait that began at start. In AcquireAll, previous has the keys
// taken so far.
func (lr *Locker) acquire(ctx context.Context, key string, start time.Time, previous *Lock, opts []Option) (*Lock, error) {
	l := &Lock{config: lr.defaults, since: start, previous: previous}
	if err := l.apply(opts); err != nil {
		return nil, err
	}
	if l.permits > 0 && len(lr.store.nodes) > 1 {
		return nil, errNoPermits
	}
	l.name = key
	key, err := redisKey(l.prefix, key)
	if err != nil {
		return nil, err
	}
	l.deriveContext(ctx)

	reentered, err := l.reenter(lr, key)
	if !reentered {
		err = l.waitWithHooks(lr, key)
	}
	if err != nil {
		l.cancel(err)
		l = nil
	}
	return l, err
}

func (lr *Locker) shardOf(key string) *shard {
	return &lr.shards[maphash.String(lr.seed, key)%uint64(len(lr.shards))]
}

// eachQueue calls fn with each local queue, under the mutex of its shard.
func (lr *Locker) eachQueue(fn func(*localQueue)) {
	for i := range lr.shards {
		s := &lr.shards[i]
		s.mu.Lock()
		for _, q := range s.queues {
			fn(q)
		}
		s.mu.Unlock()
	}
}
