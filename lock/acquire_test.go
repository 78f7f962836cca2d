package lock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func TestWaitEndsWithErrTimeoutAndLeavesTheHolderAlone(t *testing.T) {
	r := newFixture(t)
	own := r.locker()
	held := take(t, own, "k")
	for _, locker := range []*lock.Locker{own, r.locker()} {
		patient := enqueue(t.Context(), t, locker, "k")
		start := time.Now()
		_, err := locker.Acquire(t.Context(), "k", lock.WithWait(100*time.Millisecond))
		require.ErrorIs(t, err, lock.ErrTimeout)
		require.GreaterOrEqual(t, time.Since(start), 100*time.Millisecond)
		require.Empty(t, patient, "a longer wait ended with the shorter one")
	}
	require.NoError(t, held.Release())
}

func TestZeroWaitTriesOnce(t *testing.T) {
	r := newFixture(t)
	held := take(t, r.locker(), "k", lock.WithWait(0))
	other, spy := r.spiedLocker()
	requireBusy(t, other, "k")
	require.Equal(t, 1, spy.sent("write"))
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestEndedContextGivesItsOwnError(t *testing.T) {
	r := newFixture(t)
	take(t, r.locker(), "k")
	ctx, cancel := context.WithCancel(t.Context())
	waiting := enqueue(ctx, t, r.locker(), "k")
	cancel()
	require.Equal(t, context.Canceled, receive(t, waiting).err)

	ctx, cancel = context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := r.locker().Acquire(ctx, "free")
	require.Equal(t, context.DeadlineExceeded, err)
}

func TestLockContextEndsWithTheCallersButTheLockStays(t *testing.T) {
	r := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	held, err := r.locker().Acquire(ctx, "k")
	require.NoError(t, err)
	cancel()
	require.Equal(t, context.Canceled, context.Cause(held.Context()))
	requireBusy(t, r.locker(), "k")
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestSecondReleaseLeavesTheNextHolderAlone(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	first := take(t, locker, "k")
	require.NoError(t, first.Release())
	require.Equal(t, context.Canceled, context.Cause(first.Context()))
	second := take(t, locker, "k")
	require.NoError(t, first.Release())
	require.NoError(t, second.Release())
}

func TestDoReleasesAfterAnErrorAndAfterAPanic(t *testing.T) {
	r := newFixture(t)
	locker, failure := r.locker(), errors.New("the work failed")
	require.Equal(t, failure, locker.Do(t.Context(), "k", func(context.Context) error { return failure }))
	require.PanicsWithValue(t, "boom", func() {
		_ = locker.Do(t.Context(), "k", func(context.Context) error { panic("boom") })
	})
	r.awaitEmpty()
}

func TestDoReportsALockThatRedisForgot(t *testing.T) {
	r := newFixture(t)
	err := r.locker().Do(t.Context(), "k", func(ctx context.Context) error { return r.redis.FlushAll(ctx).Err() })
	require.ErrorIs(t, err, lock.ErrLost)
}

func TestBadSettingsAreNamed(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	for message, opt := range map[string]lock.Option{
		"wait -1s":              lock.WithWait(-time.Second),
		"spin -1s":              lock.WithSpin(-time.Second),
		"replicas -1":           lock.WithReplicas(-1),
		"3ns is under the mini": lock.WithLease(3),
		"1ms is under the mini": lock.WithMaxHold(time.Millisecond),
	} {
		_, err := locker.Acquire(t.Context(), "k", opt)
		require.ErrorContains(t, err, message)
	}
	_, err := locker.Acquire(t.Context(), "")
	require.ErrorContains(t, err, "key is missing or empty")
	_, err = locker.AcquireAll(t.Context(), nil)
	require.ErrorContains(t, err, "key is missing or empty")
}

func TestKeyOfAnotherTypeIsReportedAndKept(t *testing.T) {
	r := newFixture(t)
	require.NoError(t, r.redis.SAdd(t.Context(), "k", "member").Err())
	locker := r.locker()
	_, err := locker.Acquire(t.Context(), "k", lock.WithWait(0))
	require.ErrorContains(t, err, "WRONGTYPE")
	locker.Close()
	require.Equal(t, []string{"member"}, r.redis.SMembers(t.Context(), "k").Val())
}

func TestStockRedsyncMutexExcludesAndIsExcluded(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	stock := redsync.New(goredis.NewPool(r.client())).NewMutex("k", redsync.WithExpiry(4*testTimeout))
	for _, mode := range []lock.Option{lock.WithSpin(0), lock.WithSharedHold(), lock.WithRead()} {
		eventually(t, func() bool { return stock.TryLock() == nil })
		waiting := r.enqueue(locker, "k", 1, mode)
		require.Equal(t, stock.Value(), r.redis.Get(t.Context(), "k").Val())
		unlocked, err := stock.Unlock()
		require.NoError(t, err)
		require.True(t, unlocked)

		held := waiting.granted(t)
		var taken *redsync.ErrTaken
		require.ErrorAs(t, stock.TryLock(), &taken)
		require.NoError(t, held.Release())
	}
}

func TestHooksSeeWaitHoldAndLoss(t *testing.T) {
	r := newFixture(t)
	type event struct {
		hook, key string
		took      time.Duration
		err       error
	}
	events := make(chan event, 10)
	locker := r.locker(lock.WithHooks(lock.Hooks{
		Waited: func(key string, d time.Duration, err error) { events <- event{"waited", key, d, err} },
		Held:   func(key string, d time.Duration) { events <- event{"held", key, d, nil} },
		Lost:   func(key string, err error) { events <- event{"lost", key, 0, err} },
	}))
	expect := func(hook string, atLeast time.Duration, err error) {
		t.Helper()
		got := receive(t, events)
		require.Equal(t, hook+" k", got.hook+" "+got.key)
		require.GreaterOrEqual(t, got.took, atLeast)
		require.ErrorIs(t, got.err, err)
	}
	const wait = 50 * time.Millisecond

	held := take(t, locker, "k", lock.WithLease(2*time.Second))
	expect("waited", 1, nil)
	_, _ = locker.Acquire(t.Context(), "k", lock.WithWait(wait))
	expect("waited", wait, lock.ErrTimeout)
	require.NoError(t, r.redis.Del(t.Context(), "k").Err())
	expect("lost", 0, lock.ErrLost)
	require.ErrorIs(t, held.Release(), lock.ErrLost)
	expect("held", wait, nil)
	locker.Close()
	require.Empty(t, events)
}

func TestCloseFailsWaitersTellsHoldersAndFinishesReleases(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	held := take(t, locker, "held")
	waiting := enqueue(t.Context(), t, locker, "held")
	require.NoError(t, take(t, locker, "shared", lock.WithSharedHold()).Release())

	locker.Close()
	require.Equal(t, []string{"held"}, r.redis.Keys(t.Context(), "*").Val())
	require.ErrorIs(t, receive(t, waiting).err, lock.ErrUnavailable)
	requireLost(t, held)
	_, err := locker.Acquire(t.Context(), "new")
	require.ErrorContains(t, err, "closed")
	require.ErrorIs(t, held.Release(), lock.ErrLost)
	r.awaitEmpty()
}

func TestPanicInAHookLeavesNoLockBehind(t *testing.T) {
	r := newFixture(t)
	for _, hooks := range []lock.Hooks{
		{Waited: func(string, time.Duration, error) { panic("waited") }},
		{Held: func(string, time.Duration) { panic("held") }},
	} {
		locker := r.locker(lock.WithHooks(hooks))
		require.Panics(t, func() { _ = locker.Do(t.Context(), "k", func(context.Context) error { return nil }) })
		r.awaitEmpty()
	}
}
