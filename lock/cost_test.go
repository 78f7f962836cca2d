package lock_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/lock"
)

func TestLoneAcquireAndReleaseAreOneRoundTripEach(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	held := take(t, locker, "k")
	require.EqualValues(t, 1, spy.roundTrips.Load())
	require.NoError(t, held.Release())
	require.EqualValues(t, 2, spy.roundTrips.Load())
}

func TestHandOverWithinAProcessIsOneRoundTripForAllWhoShare(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker(lock.WithSharedHold())
	held := take(t, locker, "k")
	time.Sleep(lock.JoinWindow)
	var waiting []pending
	for range 20 {
		waiting = append(waiting, enqueue(t.Context(), t, locker, "k"))
	}
	require.NoError(t, held.Release())
	for _, next := range waiting {
		next.granted(t)
	}
	require.EqualValues(t, 2, spy.commands.Load())
}

func TestNextAcquireDoesNotWaitForASharedRelease(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker(lock.WithSharedHold())
	locker.WithoutStallCheck()
	sent, deliver, delivered := make(chan struct{}), make(chan struct{}), make(chan error)
	spy.intercept(func(verb string, send func() error) error {
		if verb != "release" {
			return send()
		}
		close(sent)
		<-deliver
		err := send()
		delivered <- err
		return err
	})
	require.NoError(t, take(t, locker, "k").Release())
	receive(t, sent)
	held := take(t, locker, "k", lock.WithFailFast())
	spy.intercept(nil)

	// The release arrives after the try that overtook it, and must leave the new hold alone.
	close(deliver)
	require.NoError(t, receive(t, delivered))
	requireBusy(t, r.locker(), "k")
	require.NoError(t, held.Release())
	r.awaitEmpty()
}

// burst locks 200 keys at once.
func burst(t *testing.T, locker *lock.Locker) []error {
	errs := make([]error, 200)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			errs[i] = locker.Do(t.Context(), strconv.Itoa(i), func(context.Context) error { return nil },
				lock.WithFailFast())
		})
	}
	wg.Wait()
	return errs
}

func TestRequestsForDifferentKeysShareRoundTrips(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	require.NoError(t, r.redis.ScriptFlush(t.Context()).Err())
	require.NoError(t, errors.Join(burst(t, locker)...))
	require.Less(t, spy.roundTrips.Load(), spy.commands.Load()/2)
}

func TestKeyThatRedisRefusesDoesNotFailThoseSentWithIt(t *testing.T) {
	r := newFixture(t)
	require.NoError(t, r.redis.SAdd(t.Context(), "100", "member").Err())
	errs := burst(t, r.locker())
	require.ErrorContains(t, errs[100], "WRONGTYPE")
	require.NoError(t, errors.Join(slices.Delete(errs, 100, 101)...))
}

func TestPlainClientWorksWhereKeysMayNotCrossSlots(t *testing.T) {
	t.Parallel()
	client := stacktest.RedisClient(t, stacktest.Redis(t, "cluster-enabled yes",
		"cluster-port "+strconv.Itoa(stacktest.Port(t).Number)))
	require.NoError(t, client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	eventually(t, func() bool { return client.Set(t.Context(), "up", 1, 0).Err() == nil })
	require.NoError(t, errors.Join(burst(t, newLocker(t, client))...))
}

func TestThousandIdleWaitersSendAFewCommandsASecond(t *testing.T) {
	r := newFixture(t)
	take(t, r.locker(), "k")
	locker, spy := r.spiedLocker()
	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() {
			_, err := locker.Acquire(t.Context(), "k")
			assert.ErrorContains(t, err, "closed")
		})
	}
	eventually(t, func() bool { return locker.Waiters("k") == 1000 })

	start, before := time.Now(), spy.commands.Load()
	eventually(t, func() bool { return spy.commands.Load() >= before+12 })
	assert.Less(t, 12/time.Since(start).Seconds(), 6.0)
	locker.Close()
	wg.Wait()
}

// It is not parallel, so that every new goroutine is its own.
func TestTenThousandKeysLeaveNothingBehind(t *testing.T) {
	server := stacktest.Redis(t)
	r := &fixture{T: t, server: server, redis: stacktest.RedisClient(t, server)}
	clients := r.client()
	require.NoError(t, clients.Ping(t.Context()).Err())
	before := goleak.IgnoreCurrent()
	holder, rival := newLocker(t, clients), newLocker(t, clients)

	modes := []lock.Option{lock.WithSpin(0), lock.WithSharedHold(), lock.WithRead()}
	var wg sync.WaitGroup
	for worker := range 50 {
		wg.Go(func() {
			for i := range 200 {
				key := strconv.Itoa(worker*200 + i)
				assert.NoError(t, holder.Do(t.Context(), key, func(context.Context) error {
					if i%10 == 0 {
						_, err := rival.Acquire(t.Context(), key, lock.WithWait(20*time.Millisecond))
						assert.ErrorIs(t, err, lock.ErrTimeout)
					}
					return nil
				}, modes[i%len(modes)]))
			}
		})
	}
	wg.Wait()

	r.awaitEmpty()
	eventually(t, func() bool { return holder.LocalQueues()+rival.LocalQueues() == 0 })
	r.awaitSubscribers(1)
	holder.Close()
	rival.Close()
	r.awaitSubscribers(0)
	goleak.VerifyNone(t, before)
}
