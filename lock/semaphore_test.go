package lock_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func TestSemaphoreNeverHasMoreHoldersThanPermits(t *testing.T) {
	r := newFixture(t)
	const permits = 3
	var inside atomic.Int32
	var wg sync.WaitGroup
	for range 3 {
		locker := r.locker(lock.WithPermits(permits))
		for worker := range 6 {
			wg.Go(func() {
				for i := range 15 {
					// Some give up, perhaps just as a permit is handed to them.
					wait := []time.Duration{testTimeout, time.Millisecond, testTimeout, 0}[(worker+i)%4]
					err := locker.Do(t.Context(), "k", func(context.Context) error {
						defer inside.Add(-1)
						assert.LessOrEqual(t, inside.Add(1), int32(permits))
						time.Sleep(time.Millisecond)
						return nil
					}, lock.WithWait(wait))
					if wait == testTimeout || !errors.Is(err, lock.ErrTimeout) {
						assert.NoError(t, err)
					}
				}
			})
		}
	}
	wg.Wait()
	r.awaitEmpty()
}

func TestEachFreedPermitGoesToTheNextWaiterWithoutPolling(t *testing.T) {
	r := newFixture(t)
	one, two := r.locker(lock.WithPermits(2)).WithoutPolling(), r.locker(lock.WithPermits(2)).WithoutPolling()
	holders := []*lock.Lock{take(t, one, "k"), take(t, one, "k")}
	waiters := []pending{r.enqueue(two, "k", 1), r.enqueue(one, "k", 2), enqueue(t.Context(), t, one, "k")}
	for i, waiter := range waiters {
		require.Empty(t, waiter)
		require.NoError(t, holders[i].Release())
		holders = append(holders, waiter.granted(t))
		require.Len(t, inspect(t, one, "k").Holders, 2)
	}
}

func TestPermitsAndAnExclusiveHolderKeepEachOtherOut(t *testing.T) {
	r := newFixture(t)
	semaphore, mutex := r.locker(lock.WithPermits(2)), r.locker()
	permit := take(t, semaphore, "k")
	requireBusy(t, mutex, "k")
	require.NoError(t, permit.Release())
	take(t, mutex, "k")
	requireBusy(t, semaphore, "k")
}

func TestPermitIsReenteredOnlyWhereThatKeepsTheLimit(t *testing.T) {
	r := newFixture(t)
	locker := r.locker(lock.WithPermits(1))
	inner, err := locker.Acquire(take(t, locker, "permit").Context(), "permit")
	require.NoError(t, err)
	require.NoError(t, inner.Release())
	requireBusy(t, locker, "permit")

	take(t, locker, "read", lock.WithRead())
	_, err = locker.Acquire(take(t, locker, "read", lock.WithRead()).Context(), "read")
	require.ErrorContains(t, err, "weaker mode")
}

func TestSemaphoreRefusesNoPermitsAndAQuorum(t *testing.T) {
	_, clients := threeNodes(t)
	for _, n := range []int{0, -1} {
		_, err := newLocker(t, clients[0]).Acquire(t.Context(), "k", lock.WithPermits(n))
		require.ErrorContains(t, err, "at least one permit")
	}
	_, err := newQuorum(t, clients).Acquire(t.Context(), "k", lock.WithPermits(2))
	require.ErrorIs(t, err, errors.ErrUnsupported)
}
