//go:build slow

package lock_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/lock"
)

func TestSentinelFailsOverUnderLoad(t *testing.T) {
	t.Parallel()
	set := stacktest.Sentinel(t)
	var total racyCounter
	var worked, lastToken atomic.Int64
	work := func(locker *lock.Locker) error {
		held, err := locker.Acquire(t.Context(), "k")
		if err != nil {
			return err
		}
		if token, err := held.NextToken(); err == nil {
			assert.Greater(t, token, lastToken.Swap(token))
			_ = total.increment(held.Context())
			worked.Add(1)
		}
		if err := held.Release(); !errors.Is(err, lock.ErrUnavailable) && !errors.Is(err, lock.ErrLost) {
			return err
		}
		return nil
	}
	var done atomic.Bool
	var wg sync.WaitGroup
	defer wg.Wait()
	defer done.Store(true)
	for range 2 {
		locker := newLocker(t, set.Client(t), lock.WithLease(lease), lock.WithWait(2*testTimeout))
		for range 3 {
			wg.Go(func() {
				for !done.Load() {
					assert.NoError(t, work(locker))
				}
			})
		}
	}

	eventually(t, func() bool { return worked.Load() > 100 })
	set.Master.Kill()
	before := worked.Load()
	eventually(t, func() bool { return worked.Load() > before+100 })
	done.Store(true)
	wg.Wait()
	require.Equal(t, worked.Load(), total.n.Load())
}

func TestWithReplicasCountsALockOnlyOnceAReplicaHasIt(t *testing.T) {
	t.Parallel()
	set := stacktest.Sentinel(t)
	replica := stacktest.RedisClient(t, set.Replica)
	locker := newLocker(t, set.Client(t), lock.WithReplicas(1), lock.WithLease(2*lease))
	requireExclusion(t, "busy", 5, locker, newLocker(t, set.Client(t), lock.WithReplicas(1)))
	held := take(t, locker, "k")
	require.EqualValues(t, 1, replica.Exists(t.Context(), "k").Val())

	set.Replica.Freeze()
	_, err := locker.Acquire(t.Context(), "unconfirmed", lock.WithFailFast())
	require.ErrorIs(t, err, lock.ErrUnavailable)
	require.ErrorContains(t, err, "0 of 1 replicas")
	take(t, newLocker(t, set.Client(t)), "unconfirmed")
	requireLost(t, held)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	set := stacktest.Cluster(t)
	client := set.Client(t)
	a, b := newLocker(t, client), newLocker(t, set.Client(t))

	t.Run("no key gives a cross-slot error", func(t *testing.T) {
		for _, key := range []string{"plain", "{tag}", "a{board:{x}y}", "{}", "a{}{b}", "open{", "}close", "}{", "좋아요 \x00"} {
			requireExclusion(t, key, 3, a, b)
			drawToken(t, a, key)
		}
	})
	t.Run("every queue is in its lock's slot", func(t *testing.T) {
		rapid.Check(t, func(rt *rapid.T) {
			key := rapid.StringOfN(rapid.RuneFrom([]rune("{}ab:é")), 1, 12, -1).Draw(rt, "key")
			want, err := client.ClusterKeySlot(t.Context(), key).Result()
			require.NoError(rt, err)
			require.Equal(rt, want, client.ClusterKeySlot(t.Context(), lock.QueueKey(key)).Val())
		})
	})
	t.Run("a release wakes a waiter subscribed on any master", func(t *testing.T) {
		sleeper := newLocker(t, set.Client(t)).WithoutPolling()
		for _, key := range []string{"a", "b", "c"} { // one on each master
			held := take(t, a, key)
			waiting := (&fixture{T: t, redis: client}).enqueue(sleeper, key, 1)
			require.NoError(t, held.Release())
			require.NoError(t, waiting.granted(t).Release())
		}
	})
	t.Run("a token for several keys passes every counter", func(t *testing.T) {
		requireTokenPassesEveryCounter(t, client)
	})
	t.Run("replicas are counted on the key's master", func(t *testing.T) {
		_, err := a.Acquire(t.Context(), "unconfirmed", lock.WithReplicas(1), lock.WithFailFast())
		require.ErrorContains(t, err, "0 of 1 replicas")
	})
	t.Run("a frozen master fails only its own keys", func(t *testing.T) {
		set.Nodes[0].Freeze()
		var wg sync.WaitGroup
		for i := range 60 {
			key := strconv.Itoa(i)
			master, err := client.MasterForKey(t.Context(), key)
			require.NoError(t, err)
			wg.Go(func() {
				err := a.Do(t.Context(), key, func(context.Context) error { return nil }, lock.WithWait(time.Millisecond))
				assert.Equal(t, master.Options().Addr == set.Nodes[0].Addr(), err != nil, "%s: %v", key, err)
			})
		}
		wg.Wait()
	})
}
