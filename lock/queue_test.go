package lock_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func TestWaitersAreServedInOrderOfArrivalAcrossProcesses(t *testing.T) {
	r := newFixture(t)
	a, b, c := r.locker(), r.locker(), r.locker(lock.WithSpin(time.Millisecond))
	held := take(t, a, "k")
	var waiters []pending
	for _, locker := range []*lock.Locker{b, b, a, c, b, a} {
		waiters = append(waiters, enqueue(t.Context(), t, locker, "k"))
		// Redis learns of an arrival one trip later, which must not decide the order.
		time.Sleep(300 * time.Millisecond)
	}
	for _, next := range waiters {
		require.NoError(t, held.Release())
		held = next.granted(t)
	}
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestLivingWaiterKeepsItsPlaceForManyLeases(t *testing.T) {
	r := newFixture(t)
	holder, spy := r.spiedLocker(lock.WithLease(lease))
	held := take(t, holder, "k")
	first := r.enqueue(r.locker(), "k", 1)
	time.Sleep(lease)
	second := r.enqueue(r.locker(lock.WithSpin(20*time.Millisecond)), "k", 2)
	eventually(t, func() bool { return spy.sent("renew") >= 12 }) // four leases

	require.NoError(t, held.Release())
	require.NoError(t, first.granted(t).Release())
	require.NoError(t, second.granted(t).Release())
}

func TestNewcomerDoesNotPassAWaiterWhenALeaseEnds(t *testing.T) {
	r := newFixture(t)
	take(t, r.locker(), "k")
	waiting := r.enqueue(r.locker().WithoutPolling(), "k", 1)
	require.NoError(t, r.redis.Del(t.Context(), "k").Err())
	requireBusy(t, r.locker(), "k")
	require.NoError(t, waiting.granted(t).Release())
}

func TestWaiterThatGivesUpLeavesTheQueueAtOnce(t *testing.T) {
	r := newFixture(t)
	held := take(t, r.locker(), "k")
	ctx, cancel := context.WithCancel(t.Context())
	enqueue(ctx, t, r.locker().WithoutPolling(), "k")
	r.awaitQueueLength("k", 1)
	next := r.enqueue(r.locker().WithoutPolling(), "k", 2)
	cancel()
	require.NoError(t, held.Release())
	require.NoError(t, next.granted(t).Release())
	r.awaitEmpty()
}

func TestReleaseHandsOverWithNoCommandFromTheWaiter(t *testing.T) {
	r := newFixture(t)
	held := take(t, r.locker(), "k")
	waiter, spy := r.spiedLocker()
	waiting := r.enqueue(waiter.WithoutPolling(), "k", 1)
	eventually(t, func() bool { return spy.sent("write") == 2 }) // the second, once subscribed
	answered := make(chan struct{})
	spy.intercept(func(_ string, send func() error) error { <-answered; return send() })

	require.NoError(t, held.Release())
	held = waiting.granted(t)
	close(answered)
	require.NoError(t, held.Release())
}

func TestReleaseBetweenAFailedTryAndTheSubscriptionStillWakes(t *testing.T) {
	r := newFixture(t)
	held := take(t, r.locker(), "k")
	waiter, spy := r.spiedLocker()
	release := sync.OnceValue(held.Release)
	spy.intercept(func(_ string, send func() error) error {
		defer func() { _ = release() }()
		return send()
	})
	require.NoError(t, take(t, waiter.WithoutPolling(), "k").Release())
	require.NoError(t, release())
}

func TestReleaseWhileTheSubscriptionReconnectsStillWakes(t *testing.T) {
	r := newFixture(t)
	held := take(t, r.locker(), "k")
	waiter, spy := r.spiedLocker()
	waiting := r.enqueue(waiter.WithoutPolling(), "k", 1)
	eventually(t, func() bool { return spy.sent("write") == 2 })

	resume := spy.holdDials()
	require.NoError(t, r.redis.ClientKillByFilter(t.Context(), "TYPE", "pubsub").Err())
	r.awaitSubscribers(0)
	require.NoError(t, held.Release())
	resume()
	require.NoError(t, waiting.granted(t).Release())
}

func TestWaiterPollsWhereChannelsAreForbidden(t *testing.T) {
	r := newFixture(t)
	require.NoError(t, r.redis.Do(t.Context(), "acl", "setuser", "default", "resetchannels").Err())
	held := take(t, r.locker(), "k")
	waiting := r.enqueue(r.locker(), "k", 1)
	require.NoError(t, held.Release())
	require.NoError(t, waiting.granted(t).Release())
}

func TestWaitersShareOneSubscriptionAndSpinnersNeedNone(t *testing.T) {
	r := newFixture(t)
	holder, waking := r.locker(), r.locker()
	spinning, spy := r.spiedLocker(lock.WithSpin(time.Millisecond))
	for _, key := range []string{"a", "b", "c"} {
		take(t, holder, key)
		r.enqueue(spinning, key, 1)
		r.enqueue(waking, key, 2)
	}
	eventually(t, func() bool { return spy.commands.Load() > 600 })
	r.awaitSubscribers(1)
}

func TestCommandsThatRunTwiceChangeNothing(t *testing.T) {
	r := newFixture(t)
	var lockers []*lock.Locker
	for range 2 {
		locker, spy := r.spiedLocker()
		spy.intercept(func(_ string, send func() error) error {
			_ = send() // as when go-redis loses the reply and tries again
			return send()
		})
		lockers = append(lockers, locker)
	}
	requireExclusion(t, "k", 25, lockers...)
	r.awaitEmpty()
}

func TestReleaseThatArrivesLateLeavesTheSameProcessesNextHoldAlone(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	retaken, arrived := make(chan struct{}), make(chan struct{})
	spy.intercept(func(verb string, send func() error) error {
		if verb == "release" {
			<-retaken
			defer close(arrived)
		}
		return send()
	})
	require.NoError(t, take(t, locker, "k", lock.WithSharedHold()).Release())
	eventually(t, func() bool { return spy.sent("release") == 1 })
	held := take(t, locker, "k")
	close(retaken)
	receive(t, arrived)
	spy.intercept(nil)

	requireBusy(t, r.locker(), "k")
	require.NoError(t, held.Release())
}
