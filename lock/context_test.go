package lock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

type requestID struct{}

func TestEndlessWaitEndsWithItsContextOrTheLock(t *testing.T) {
	r := newFixture(t)
	held, locker := take(t, r.locker(), "k"), r.locker(lock.WithWait(lock.Forever))
	patient := r.enqueue(locker, "k", 1)

	// A waiter that times out makes the queue work out the next deadline, which must not overflow.
	_, err := locker.Acquire(t.Context(), "k", lock.WithWait(10*time.Millisecond))
	require.ErrorIs(t, err, lock.ErrTimeout)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = locker.Acquire(ctx, "k")
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, held.Release())
	require.NoError(t, patient.granted(t).Release())
}

func TestDetachedHoldOutlivesItsContextAndHearsOfTheLossOfAnyKey(t *testing.T) {
	t.Parallel()
	for _, lost := range []string{"a", "b"} {
		t.Run(lost, func(t *testing.T) {
			r := newFixture(t)
			ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), requestID{}, 7), time.Hour)
			held, err := r.locker().AcquireAll(ctx, []string{"a", "b"}, lock.WithDetachedHold(), lock.WithLease(lease))
			cancel()
			require.NoError(t, err)
			require.NoError(t, held.Context().Err())
			require.Equal(t, 7, held.Context().Value(requestID{}))
			_, hasDeadline := held.Context().Deadline()
			require.False(t, hasDeadline)

			require.NoError(t, r.redis.Del(t.Context(), lost).Err())
			requireLost(t, held)
			require.ErrorIs(t, held.Release(), lock.ErrLost)
			r.awaitEmpty()
		})
	}
}

func TestContextEndsTheWaitForADetachedHold(t *testing.T) {
	r := newFixture(t)
	held, locker := take(t, r.locker(), "b"), r.locker(lock.WithDetachedHold(), lock.WithWait(lock.Forever))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := locker.AcquireAll(ctx, []string{"a", "b"})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = locker.Acquire(ctx, "free")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestGoroutineWithoutLocksWaitsForTheReleaseAndSurvivesIt(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	held, err := locker.AcquireAll(context.WithValue(t.Context(), requestID{}, 7), []string{"a", "b"})
	require.NoError(t, err)
	outside := lock.WithoutLocks(held.Context())
	waiters := []pending{enqueue(outside, t, locker, "a"), enqueue(outside, t, locker, "b")}
	require.Equal(t, 2, locker.Waiters("a")+locker.Waiters("b"))

	require.NoError(t, held.Release())
	for _, waiter := range waiters {
		next := waiter.granted(t)
		require.NoError(t, next.Context().Err())
		require.Equal(t, 7, next.Context().Value(requestID{}))
		require.NoError(t, next.Release())
	}
}
