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

func TestReentryCostsNothingAndLastsUntilBothAreReleased(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	outer := take(t, locker, "k")
	between, err := locker.Acquire(outer.Context(), "between")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(between.Context(), testTimeout)
	defer cancel()
	inner, err := locker.Acquire(ctx, "k")
	require.NoError(t, err)
	require.EqualValues(t, 2, spy.commands.Load())

	requireBusy(t, locker, "k")
	require.NoError(t, outer.Release())
	requireBusy(t, r.locker(), "k")
	require.NoError(t, inner.Release())
	require.NoError(t, between.Release())
	r.awaitEmpty()
}

func TestContextReentersOnlyAHoldThatIsStillItsOwn(t *testing.T) {
	r := newFixture(t)
	locker := r.locker(lock.WithWait(0))
	held := take(t, locker, "k")
	ctx := context.WithoutCancel(held.Context())
	_, err := r.locker(lock.WithWait(0)).Acquire(ctx, "k")
	require.ErrorIs(t, err, lock.ErrTimeout, "another Locker re-entered")
	r.awaitQueueLength("k", 0)

	require.NoError(t, held.Release())
	next := take(t, locker, "k")
	_, err = locker.Acquire(ctx, "k")
	require.ErrorIs(t, err, lock.ErrTimeout, "a released lock was re-entered")

	locker.Close()
	_, err = locker.Acquire(context.WithoutCancel(next.Context()), "k")
	require.ErrorIs(t, err, lock.ErrLost)
}

func TestReentryMayAskForLessButNotForMore(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	_, err := locker.Acquire(take(t, locker, "written").Context(), "written", lock.WithRead())
	require.NoError(t, err)
	for key, mode := range map[string]lock.Option{"read": lock.WithRead(), "shared": lock.WithSharedHold()} {
		_, err = locker.Acquire(take(t, locker, key, mode).Context(), key)
		require.ErrorContains(t, err, "weaker mode")
	}
}

func TestKeysNamedInOppositeOrdersDoNotDeadlock(t *testing.T) {
	r := newFixture(t)
	totals := map[string]*racyCounter{"a": {}, "b": {}, "c": {}}
	var wg sync.WaitGroup
	for _, keys := range [][]string{{"a", "b"}, {"b", "c"}, {"c", "a"}, {"c", "b", "a"}} {
		locker := r.locker()
		wg.Go(func() {
			for range 50 {
				held, err := locker.AcquireAll(t.Context(), append(keys, keys[0]))
				if !assert.NoError(t, err) {
					return
				}
				for _, key := range keys {
					_ = totals[key].increment(held.Context())
				}
				assert.NoError(t, held.Release())
			}
		})
	}
	wg.Wait()
	for _, total := range totals {
		require.EqualValues(t, 150, total.n.Load())
	}
	r.awaitEmpty()
}

func TestAcquireAllKeepsNoKeyIfOneIsBusy(t *testing.T) {
	r := newFixture(t)
	take(t, r.locker(), "c")
	_, err := r.locker().AcquireAll(t.Context(), []string{"a", "b", "c"}, lock.WithWait(50*time.Millisecond))
	require.ErrorIs(t, err, lock.ErrTimeout)
	require.Zero(t, r.redis.Exists(t.Context(), "a", "b").Val())
}

func TestLosingOneOfSeveralKeysEndsTheContext(t *testing.T) {
	r := newFixture(t)
	held, err := r.locker().AcquireAll(t.Context(), []string{"a", "b"}, lock.WithLease(lease))
	require.NoError(t, err)
	require.NoError(t, r.redis.Del(t.Context(), "a").Err())
	requireLost(t, held)
	require.ErrorIs(t, held.Release(), lock.ErrLost)
	r.awaitEmpty()
}
