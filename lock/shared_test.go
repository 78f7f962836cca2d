package lock_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func TestSharedHoldAdmitsThoseWhoWaitAndEndsWithTheLastOfThem(t *testing.T) {
	r := newFixture(t)
	server, other := r.locker(lock.WithSharedHold()), r.locker()
	blocker := take(t, other, "k")
	first, second := r.enqueue(server, "k", 1), r.enqueue(server, "k", 1)
	require.NoError(t, blocker.Release())
	a, b := first.granted(t), second.granted(t)

	time.Sleep(lock.JoinWindow)
	late := enqueue(t.Context(), t, server, "k")
	require.NoError(t, a.Release())
	require.NoError(t, b.Context().Err())
	requireBusy(t, other, "k")
	require.Empty(t, late, "a late arrival joined a hold that had begun")

	require.NoError(t, b.Release())
	require.NoError(t, late.granted(t).Release())
	r.awaitEmpty()
}

func TestSharedHoldGoesBehindAProcessThatWaits(t *testing.T) {
	r := newFixture(t)
	a, b := r.locker(lock.WithSharedHold()), r.locker(lock.WithSharedHold())
	held := take(t, a, "k")
	time.Sleep(lock.JoinWindow)
	again := enqueue(t.Context(), t, a, "k")
	theirs := r.enqueue(b, "k", 1)

	require.NoError(t, held.Release())
	held = theirs.granted(t)
	require.Empty(t, again)
	require.NoError(t, held.Release())
	require.NoError(t, again.granted(t).Release())
}

func TestSharedHoldsOfTwoProcessesNeverOverlap(t *testing.T) {
	r := newFixture(t)
	var inside [2]atomic.Int32
	var wg sync.WaitGroup
	for side := range 2 {
		locker := r.locker(lock.WithSharedHold())
		for range 16 {
			wg.Go(func() {
				for range 50 {
					assert.NoError(t, locker.Do(t.Context(), "k", func(context.Context) error {
						inside[side].Add(1)
						defer inside[side].Add(-1)
						time.Sleep(100 * time.Microsecond)
						assert.Zero(t, inside[1-side].Load())
						return nil
					}))
				}
			})
		}
	}
	wg.Wait()
	r.awaitEmpty()
}

func TestSharedHoldDoesNotAdmitAnExclusiveCaller(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	blocker := take(t, locker, "k")
	shared := enqueue(t.Context(), t, locker, "k", lock.WithSharedHold())
	alone := enqueue(t.Context(), t, locker, "k")

	require.NoError(t, blocker.Release())
	held := shared.granted(t)
	require.Equal(t, 1, locker.Waiters("k"))
	require.NoError(t, held.Release())
	require.NoError(t, alone.granted(t).Release())
}

func TestExclusiveHoldersNeverOverlap(t *testing.T) {
	r := newFixture(t)
	requireExclusion(t, "k", 30, r.locker(), r.locker(), r.locker(lock.WithFixedLease(testTimeout)))
	r.awaitEmpty()
}

func TestLatecomersJoinASharedHoldOnlyIfNoOtherProcessWasWaiting(t *testing.T) {
	r := newFixture(t)
	server := r.locker(lock.WithSharedHold(), lock.WithSpin(time.Millisecond))
	// A busy machine can make a latecomer too late, so it gets many tries.
	eventually(t, func() bool {
		held := take(t, server, "quiet")
		late, err := server.Acquire(t.Context(), "quiet", lock.WithWait(0))
		if err == nil {
			assert.NoError(t, late.Release())
		}
		return assert.NoError(t, held.Release()) && err == nil
	})

	blocker := take(t, r.locker(), "wanted")
	first := r.enqueue(server, "wanted", 1)
	r.enqueue(r.locker(), "wanted", 2)
	require.NoError(t, blocker.Release())
	first.granted(t)
	requireBusy(t, server, "wanted")
}

func TestStreamOfLatecomersKeepsAnUnwantedHoldOpen(t *testing.T) {
	r := newFixture(t)
	server := r.locker(lock.WithSharedHold())
	// A busy machine can make a latecomer too late, so the stream gets many tries.
	eventually(t, func() bool {
		held := take(t, server, "k")
		defer func() { assert.NoError(t, held.Release()) }()
		joined := 0
		for end := time.Now().Add(lock.JoinWindow + time.Millisecond); time.Now().Before(end); joined++ {
			time.Sleep(time.Millisecond)
			late, err := server.Acquire(t.Context(), "k", lock.WithWait(0))
			if err != nil {
				return false
			}
			assert.NoError(t, late.Release())
		}
		return assert.LessOrEqual(t, server.Holders("k"), joined, "those who have left are forgotten")
	})
}

func TestStreamOfLatecomersDoesNotKeepAnotherProcessOut(t *testing.T) {
	r := newFixture(t)
	server := r.locker(lock.WithSharedHold())
	theirs := make(pending, 1)
	// Each caller enters before the last one leaves, so the hold never empties by itself.
	held := take(t, server, "k")
	go func() {
		got, err := r.locker().Acquire(t.Context(), "k")
		theirs <- outcome{got, err}
	}()
	for {
		next, err := server.Acquire(t.Context(), "k", lock.WithWait(0))
		require.NoError(t, held.Release())
		if held = next; err != nil {
			require.ErrorIs(t, err, lock.ErrTimeout)
			break
		}
		require.Empty(t, theirs)
		time.Sleep(time.Millisecond)
	}
	theirs.granted(t)
}
