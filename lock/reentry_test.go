package lock_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func reenter(tb testing.TB, locker *lock.Locker, outer *lock.Lock, opts ...lock.Option) *lock.Lock {
	tb.Helper()
	inner, err := locker.Acquire(outer.Context(), "k", opts...)
	require.NoError(tb, err)
	return inner
}

func TestGoroutinesThatShareAHoldersContextTakeTurnsAtEveryDepth(t *testing.T) {
	r := newFixture(t)
	for key, opts := range map[string][]lock.Option{"mutex": nil, "permit": {lock.WithPermits(3)}} {
		locker := r.locker(opts...)
		var total racyCounter
		var spread func(ctx context.Context, depth int)
		spread = func(ctx context.Context, depth int) {
			var siblings sync.WaitGroup
			for range 4 {
				siblings.Go(func() {
					assert.NoError(t, locker.Do(ctx, key, func(ctx context.Context) error {
						if depth > 1 {
							spread(ctx, depth-1)
						}
						return total.increment(ctx)
					}))
				})
			}
			siblings.Wait()
		}
		held := take(t, locker, key)
		spread(held.Context(), 3)
		require.NoError(t, held.Release())
		assert.EqualValues(t, 4+16+64, total.n.Load(), key)
	}
	r.awaitEmpty()
}

func TestSiblingsShareAReadLockAndASharedHold(t *testing.T) {
	r := newFixture(t)
	for _, mode := range []lock.Option{lock.WithRead(), lock.WithSharedHold()} {
		locker := r.locker(mode)
		held := take(t, locker, "k")
		for _, l := range []*lock.Lock{reenter(t, locker, held), reenter(t, locker, held, lock.WithWait(0)), held} {
			require.NoError(t, l.Release())
		}
		r.awaitEmpty()
	}
}

func TestSiblingsGoInOrderAndOneThatGivesUpLosesItsPlace(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	held := take(t, locker, "k")
	first := reenter(t, locker, held)

	_, ok, err := locker.TryAcquire(held.Context(), "k")
	require.NoError(t, err)
	require.False(t, ok)
	_, err = locker.Acquire(held.Context(), "k", lock.WithWait(time.Millisecond))
	require.ErrorIs(t, err, lock.ErrTimeout)
	require.ErrorContains(t, err, "innermost context")

	ctx, giveUp := context.WithCancel(held.Context())
	impatient := enqueue(ctx, t, locker, "k")
	second := enqueue(held.Context(), t, locker, "k", lock.WithWait(lock.Forever))
	third := enqueue(held.Context(), t, locker, "k")
	giveUp()
	require.ErrorIs(t, receive(t, impatient).err, context.Canceled)

	require.NoError(t, first.Release())
	next := second.granted(t)
	require.Equal(t, 1, locker.Waiters("k"))
	require.NoError(t, next.Release())
	require.NoError(t, third.granted(t).Release())
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestATurnLastsUntilAllThatIsNestedInItIsReleased(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	held := take(t, locker, "k")
	middle := reenter(t, locker, held)
	innermost := reenter(t, locker, middle, lock.WithDetachedHold())
	sibling := enqueue(held.Context(), t, locker, "k")

	require.NoError(t, middle.Release())
	require.Equal(t, 1, locker.Waiters("k"))
	require.NoError(t, innermost.Release())
	require.NoError(t, sibling.granted(t).Release())
}

func TestASiblingThatOutlivesTheHolderWaitsAsAnyOtherCaller(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	held := take(t, locker, "k")
	first := reenter(t, locker, held)
	bound := enqueue(held.Context(), t, locker, "k")
	unbound := enqueue(context.WithoutCancel(held.Context()), t, locker, "k")

	require.NoError(t, held.Release())
	require.ErrorIs(t, receive(t, bound).err, context.Canceled)
	eventually(t, func() bool { return locker.Waiters("k") == 1 })
	require.NoError(t, first.Release())
	next := unbound.granted(t)
	requireBusy(t, r.locker(), "k")
	require.NoError(t, next.Release())
}

func TestSiblingsThatWaitHearOfALoss(t *testing.T) {
	r := newFixture(t)
	locker := r.locker(lock.WithWait(lock.Forever))
	held := take(t, locker, "k")
	reenter(t, locker, held)
	bound := enqueue(held.Context(), t, locker, "k")
	unbound := enqueue(context.WithoutCancel(held.Context()), t, locker, "k")

	locker.Close()
	require.ErrorIs(t, receive(t, bound).err, lock.ErrLost)
	require.ErrorIs(t, receive(t, unbound).err, lock.ErrLost)
}
