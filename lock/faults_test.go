//go:build slow

package lock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/lock"
)

func TestTryAcquireTellsABusyLockFromAnOutage(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			locker := r.locker()
			held, ok, err := locker.TryAcquire(t.Context(), "k")
			require.NoError(t, err)
			require.True(t, ok)
			for _, other := range []*lock.Locker{locker, r.locker()} {
				none, ok, err := other.TryAcquire(t.Context(), "k", lock.WithWait(lock.Forever))
				require.NoError(t, err)
				require.False(t, ok)
				require.Nil(t, none)
			}
			require.NoError(t, held.Release())
			r.awaitEmpty()

			outage(t, r.server)
			_, ok, err = locker.TryAcquire(t.Context(), "k")
			require.ErrorIs(t, err, lock.ErrUnavailable)
			require.False(t, ok)
		})
	}
}

func TestKilledHoldersPermitComesBackWhileAnotherIsHeld(t *testing.T) {
	r := newFixture(t)
	locker := r.locker(lock.WithPermits(2))
	kept, holder := take(t, locker, "k"), r.spawnHolder("permit")
	requireBusy(t, locker, "k")
	holder.Kill()
	require.NoError(t, take(t, locker, "k").Release())
	require.NoError(t, kept.Release())
}

func TestPausedHolderLosesItsPermitAndFreesNoOther(t *testing.T) {
	r := newFixture(t)
	locker, holder := r.locker(lock.WithPermits(2)), r.spawnHolder("permit")
	holder.Freeze()
	first, second := take(t, locker, "k"), take(t, locker, "k")

	holder.Thaw()
	receive(t, holder.Done())
	require.NoError(t, holder.Wait())
	requireBusy(t, locker, "k")
	require.NoError(t, errors.Join(first.Release(), second.Release()))
}

func TestOutageEndsEveryPermitAndTheLimitHoldsAfterIt(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			locker := r.locker(lock.WithPermits(2), lock.WithLease(lease))
			before := []*lock.Lock{take(t, locker, "k"), take(t, locker, "k")}
			waiting := r.enqueue(locker, "k", 1)
			repair := outage(t, r.server)
			for _, held := range before {
				requireLost(t, held)
			}

			repair()
			waiting.granted(t)
			take(t, locker, "k")
			for _, held := range before {
				require.ErrorIs(t, held.Release(), lock.ErrLost)
			}
			requireBusy(t, locker, "k")
		})
	}
}

func TestKilledLeaderIsSucceeded(t *testing.T) {
	r := newFixture(t)
	leader := r.spawnHolder("lead")
	next := campaign(t.Context(), r.locker())
	r.awaitQueueLength("k", 1)
	require.Empty(t, next.terms)
	leader.Kill()
	receive(t, next.terms)
}

func TestPausedLeaderStepsDownAndLeadsAgainAfterItsSuccessor(t *testing.T) {
	r := newFixture(t)
	leader := r.spawnHolder("lead")
	leader.Freeze()
	next := campaign(t.Context(), r.locker())
	term := receive(t, next.terms)

	leader.Thaw()
	r.awaitCount("ended", 1)
	r.awaitQueueLength("k", 1)
	r.awaitCount("begun", 1)
	require.NoError(t, term.Err())
	next.resign()
	r.awaitCount("begun", 2)
}

func TestLeaderStepsDownInAnOutageReportsItAndLeadsAgain(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			failures := make(chan error, 1000)
			leader := campaign(t.Context(), r.locker(), lock.WithLease(lease), lock.WithHooks(lock.Hooks{
				Waited: func(_ string, _ time.Duration, err error) {
					if err != nil {
						failures <- err
					}
				},
			}))
			term := receive(t, leader.terms)
			repair := outage(t, r.server)
			receive(t, term.Done())
			require.ErrorIs(t, context.Cause(term), lock.ErrLost)
			require.ErrorIs(t, receive(t, failures), lock.ErrUnavailable)
			require.Empty(t, leader.terms)

			repair()
			receive(t, leader.terms)
			requireBusy(t, r.locker(), "k")
		})
	}
}

func TestInspectForgetsKilledHoldersAndWaitersBesideLiveOnes(t *testing.T) {
	r := newFixture(t)
	locker := r.locker(lock.WithPermits(2))
	take(t, locker, "k")
	holder, waiter := r.spawnHolder("permit"), r.spawn("waking")
	r.awaitQueueLength("k", 1)
	status := inspect(t, locker, "k")
	require.Len(t, status.Holders, 2)
	require.Equal(t, 1, status.Waiting)

	holder.Kill()
	waiter.Kill()
	eventually(t, func() bool {
		status, err := locker.Inspect(t.Context(), "k")
		return err == nil && len(status.Holders) == 1 && status.Waiting == 0
	})
}

func TestPausedHolderHearsOfAForcedReleaseWhenItWakes(t *testing.T) {
	r := newFixture(t)
	locker, holder := r.locker(), r.spawnHolder("hold")
	holder.Freeze()
	forceRelease(t, locker, "k")
	successor := take(t, locker, "k", lock.WithWait(0))
	holder.Thaw()
	receive(t, holder.Done())
	require.NoError(t, holder.Wait())
	require.NoError(t, successor.Release())
}

func TestInspectAndForcedReleaseNeedAMajorityOfNodes(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			servers, clients := threeNodes(t)
			operator := newQuorum(t, clients)
			outage(t, servers[0])
			held := take(t, newQuorum(t, clients), "k", lock.WithLease(lease))
			require.Len(t, forceRelease(t, operator, "k").Holders, 1)
			requireLost(t, held)

			outage(t, servers[1])
			_, err := operator.Inspect(t.Context(), "k")
			require.ErrorIs(t, err, lock.ErrUnavailable)
			require.NotErrorIs(t, err, context.DeadlineExceeded)
		})
	}
}

func TestRestrictedUserOnAClusterHasSemaphoresAndForcedReleases(t *testing.T) {
	t.Parallel()
	set := stacktest.Cluster(t)
	for _, node := range set.Nodes {
		addShopUser(t, stacktest.RedisClient(t, node), "+cluster|slots", "+command")
	}
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: set.Addrs(), Username: "shop", Password: "password"})
	t.Cleanup(func() { _ = client.Close() })
	locker := newLocker(t, client, lock.WithPrefix("shop:"))
	for _, key := range []string{"plain", "{a}", "{b}", "{c}"} {
		take(t, locker, key, lock.WithPermits(2))
		take(t, locker, key, lock.WithPermits(2))
		require.Len(t, forceRelease(t, locker, key).Holders, 2)
		take(t, locker, key, lock.WithWait(0))
		require.Len(t, inspect(t, locker, key).Holders, 1)
	}
}
