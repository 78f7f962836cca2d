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
	r := newRig(t)
	a, b, c := r.locker(), r.locker(), r.locker(lock.WithSpin(time.Millisecond))
	held := take(t, a, "k")
	var line []pending
	for _, locker := range []*lock.Locker{b, b, a, c, b, a} {
		line = append(line, enqueue(t.Context(), t, locker, "k"))
		// Redis learns of an arrival one trip later, which must not decide the order.
		time.Sleep(300 * time.Millisecond)
	}
	for _, next := range line {
		require.NoError(t, held.Release())
		held = next.granted(t)
	}
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

func TestLivingWaiterKeepsItsPlaceForManyLeases(t *testing.T) {
	r := newRig(t)
	holder, tap := r.tapped(lock.WithLease(lease))
	held := take(t, holder, "k")
	first := r.enqueue(r.locker(), "k", 1)
	time.Sleep(lease)
	second := r.enqueue(r.locker(lock.WithSpin(20*time.Millisecond)), "k", 2)
	eventually(t, func() bool { return tap.sent("renew") >= 12 }) // four leases

	require.NoError(t, held.Release())
	require.NoError(t, first.granted(t).Release())
	require.NoError(t, second.granted(t).Release())
}

func TestNewcomerDoesNotPassAWaiterWhenALeaseEnds(t *testing.T) {
	r := newRig(t)
	take(t, r.locker(), "k")
	waiting := r.enqueue(r.locker().WithoutPolling(), "k", 1)
	require.NoError(t, r.redis.Del(t.Context(), "k").Err())
	requireBusy(t, r.locker(), "k")
	require.NoError(t, waiting.granted(t).Release())
}

func TestWaiterThatGivesUpLeavesTheQueueAtOnce(t *testing.T) {
	r := newRig(t)
	held := take(t, r.locker(), "k")
	ctx, cancel := context.WithCancel(t.Context())
	enqueue(ctx, t, r.locker().WithoutPolling(), "k")
	r.awaitPlaces("k", 1)
	next := r.enqueue(r.locker().WithoutPolling(), "k", 2)
	cancel()
	require.NoError(t, held.Release())
	require.NoError(t, next.granted(t).Release())
	r.awaitEmpty()
}

func TestReleaseHandsOverWithNoCommandFromTheWaiter(t *testing.T) {
	r := newRig(t)
	held := take(t, r.locker(), "k")
	waiter, tap := r.tapped()
	waiting := r.enqueue(waiter.WithoutPolling(), "k", 1)
	eventually(t, func() bool { return tap.sent("write") == 2 }) // the second, once subscribed
	answered := make(chan struct{})
	tap.intercept(func(_ string, send func() error) error { <-answered; return send() })

	require.NoError(t, held.Release())
	held = waiting.granted(t)
	close(answered)
	require.NoError(t, held.Release())
}

func TestReleaseBetweenAFailedTryAndTheSubscriptionStillWakes(t *testing.T) {
	r := newRig(t)
	held := take(t, r.locker(), "k")
	waiter, tap := r.tapped()
	release := sync.OnceValue(held.Release)
	tap.intercept(func(_ string, send func() error) error {
		defer func() { _ = release() }()
		return send()
	})
	require.NoError(t, take(t, waiter.WithoutPolling(), "k").Release())
	require.NoError(t, release())
}

func TestReleaseWhileTheSubscriptionReconnectsStillWakes(t *testing.T) {
	r := newRig(t)
	held := take(t, r.locker(), "k")
	waiter, tap := r.tapped()
	waiting := r.enqueue(waiter.WithoutPolling(), "k", 1)
	eventually(t, func() bool { return tap.sent("write") == 2 })

	resume := tap.holdDials()
	require.NoError(t, r.redis.ClientKillByFilter(t.Context(), "TYPE", "pubsub").Err())
	r.awaitSubscribers(0)
	require.NoError(t, held.Release())
	resume()
	require.NoError(t, waiting.granted(t).Release())
}

func TestWaiterPollsWhereChannelsAreForbidden(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.redis.Do(t.Context(), "acl", "setuser", "default", "resetchannels").Err())
	held := take(t, r.locker(), "k")
	waiting := r.enqueue(r.locker(), "k", 1)
	require.NoError(t, held.Release())
	require.NoError(t, waiting.granted(t).Release())
}

func TestWaitersShareOneSubscriptionAndSpinnersNeedNone(t *testing.T) {
	r := newRig(t)
	holder, waking := r.locker(), r.locker()
	spinning, tap := r.tapped(lock.WithSpin(time.Millisecond))
	for _, key := range []string{"a", "b", "c"} {
		take(t, holder, key)
		r.enqueue(spinning, key, 1)
		r.enqueue(waking, key, 2)
	}
	eventually(t, func() bool { return tap.commands.Load() > 600 })
	r.awaitSubscribers(1)
}

func TestCommandsThatRunTwiceChangeNothing(t *testing.T) {
	r := newRig(t)
	var lockers []*lock.Locker
	for range 2 {
		locker, tap := r.tapped()
		tap.intercept(func(_ string, send func() error) error {
			_ = send() // as when go-redis loses the reply and tries again
			return send()
		})
		lockers = append(lockers, locker)
	}
	requireExclusion(t, "k", 25, lockers...)
	r.awaitEmpty()
}

func TestReleaseThatArrivesLateLeavesTheSameProcessesNextHoldAlone(t *testing.T) {
	r := newRig(t)
	locker, tap := r.tapped()
	retaken, arrived := make(chan struct{}), make(chan struct{})
	tap.intercept(func(verb string, send func() error) error {
		if verb == "release" {
			<-retaken
			defer close(arrived)
		}
		return send()
	})
	require.NoError(t, take(t, locker, "k", lock.WithSharedHold()).Release())
	eventually(t, func() bool { return tap.sent("release") == 1 })
	held := take(t, locker, "k")
	close(retaken)
	receive(t, arrived)
	tap.intercept(nil)

	requireBusy(t, r.locker(), "k")
	require.NoError(t, held.Release())
}
