package lock_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/lock"
)

// testTimeout bounds what should take milliseconds, on a machine that may be very busy.
const testTimeout = 30 * time.Second

// A fixture is a Redis of the test's own. Each of its Lockers stands for a process.
type fixture struct {
	*testing.T
	server *stack.Redis
	redis  redis.UniversalClient
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	server := stacktest.Redis(t)
	return &fixture{T: t, server: server, redis: stacktest.RedisClient(t, server)}
}

// client sets nothing but the address, as a stranger's might: it ignores deadlines.
func (r *fixture) client() *redis.Client {
	return plainClient(r, r.server.Addr())
}

func plainClient(tb testing.TB, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *fixture) locker(opts ...lock.Option) *lock.Locker {
	return newLocker(r, r.client(), opts...)
}

// newLocker's wait and lease outlast any test, so neither can stand in for a release.
func newLocker(tb testing.TB, client redis.UniversalClient, opts ...lock.Option) *lock.Locker {
	return newQuorum(tb, []redis.UniversalClient{client}, opts...)
}

func newQuorum(tb testing.TB, clients []redis.UniversalClient, opts ...lock.Option) *lock.Locker {
	defaults := []lock.Option{lock.WithWait(testTimeout), lock.WithLease(4 * testTimeout)}
	locker := lock.NewQuorum(clients, append(defaults, opts...)...)
	tb.Cleanup(locker.Close)
	return locker
}

func take(tb testing.TB, locker *lock.Locker, key string, opts ...lock.Option) *lock.Lock {
	tb.Helper()
	held, err := locker.Acquire(tb.Context(), key, opts...)
	require.NoError(tb, err)
	return held
}

func requireBusy(tb testing.TB, locker *lock.Locker, key string) {
	tb.Helper()
	_, err := locker.Acquire(tb.Context(), key, lock.WithWait(0))
	require.ErrorIs(tb, err, lock.ErrTimeout)
}

func requireLost(tb testing.TB, held *lock.Lock) {
	tb.Helper()
	receive(tb, held.Context().Done())
	require.ErrorIs(tb, context.Cause(held.Context()), lock.ErrLost)
}

type outcome struct {
	lock *lock.Lock
	err  error
}

// A pending acquire runs in the background.
type pending chan outcome

// enqueue starts an acquire that must wait, and returns once it is in the local queue.
func enqueue(ctx context.Context, tb testing.TB, locker *lock.Locker, key string, opts ...lock.Option) pending {
	tb.Helper()
	before, p := locker.Waiters(key), make(pending, 1)
	go func() {
		held, err := locker.Acquire(ctx, key, opts...)
		p <- outcome{held, err}
	}()
	eventually(tb, func() bool { return locker.Waiters(key) > before || len(p) > 0 })
	return p
}

// enqueue also waits until Redis has this many Lockers in the key's queue.
func (r *fixture) enqueue(locker *lock.Locker, key string, length int, opts ...lock.Option) pending {
	r.Helper()
	p := enqueue(r.Context(), r, locker, key, opts...)
	r.awaitQueueLength(key, length)
	return p
}

func (p pending) granted(tb testing.TB) *lock.Lock {
	tb.Helper()
	got := receive(tb, p)
	require.NoError(tb, got.err)
	return got.lock
}

func (r *fixture) awaitQueueLength(key string, length int) {
	r.Helper()
	const count = `local s = redis.call('GET', KEYS[1]) return s and #cmsgpack.unpack(s)[1] or 0`
	eventually(r, func() bool {
		n, err := r.redis.Eval(r.Context(), count, []string{lock.QueueKey(key)}).Int()
		return err == nil && n == length
	})
}

func (r *fixture) awaitEmpty() {
	r.Helper()
	eventually(r, func() bool {
		n, err := r.redis.DBSize(r.Context()).Result()
		return err == nil && n == 0
	})
}

func (r *fixture) awaitSubscribers(n int) {
	r.Helper()
	eventually(r, func() bool {
		channels, err := r.redis.PubSubChannels(r.Context(), "*").Result()
		return err == nil && len(channels) == n
	})
}

func receive[T any](tb testing.TB, from <-chan T) (v T) {
	tb.Helper()
	select {
	case v = <-from:
	case <-time.After(testTimeout):
		tb.Fatal("nothing came within", testTimeout)
	}
	return v
}

func eventually(tb testing.TB, condition func() bool) {
	tb.Helper()
	require.Eventually(tb, condition, testTimeout, 2*time.Millisecond)
}

// A racyCounter is guarded by nothing but the lock: two increments at once lose one.
type racyCounter struct{ n atomic.Int64 }

func (t *racyCounter) increment(context.Context) error {
	n := t.n.Load()
	time.Sleep(50 * time.Microsecond)
	t.n.Store(n + 1)
	return nil
}

// requireExclusion has four goroutines on each Locker increment under one key.
func requireExclusion(tb testing.TB, key string, each int, lockers ...*lock.Locker) {
	tb.Helper()
	var total racyCounter
	var wg sync.WaitGroup
	for i := range 4 * len(lockers) {
		wg.Go(func() {
			for range each {
				if !assert.NoError(tb, lockers[i%len(lockers)].Do(tb.Context(), key, total.increment)) {
					return
				}
			}
		})
	}
	wg.Wait()
	require.EqualValues(tb, 4*len(lockers)*each, total.n.Load())
}
