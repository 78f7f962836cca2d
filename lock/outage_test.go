package lock_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/lock"
)

// outages are the two ways in which a Redis goes away. Each returns its repair.
var outages = map[string]func(*testing.T, *stack.Redis) (repair func()){
	"dead": func(t *testing.T, server *stack.Redis) func() {
		server.Kill()
		return func() { require.NoError(t, server.Start(t.Context())) }
	},
	"frozen": func(_ *testing.T, server *stack.Redis) func() {
		server.Freeze()
		return server.Thaw
	},
}

func TestOutageFailsAFailFastAcquireWhileOthersWaitItOut(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			// A try that reaches Redis after it was given up can take the key, for one lease.
			locker := r.locker(lock.WithLease(lease), lock.WithWait(time.Hour))
			held := take(t, locker, "held", lock.WithLease(time.Hour))
			repair := outage(t, r.server)

			patient := enqueue(t.Context(), t, locker, "k")
			for _, hasty := range []pending{
				enqueue(t.Context(), t, locker, "k", lock.WithFailFast()),
				enqueue(t.Context(), t, locker, "k", lock.WithFailFast()),
				enqueue(t.Context(), t, locker, "other", lock.WithWait(time.Millisecond)),
			} {
				err := receive(t, hasty).err
				require.ErrorIs(t, err, lock.ErrUnavailable)
				require.NotErrorIs(t, err, lock.ErrTimeout)
				require.NotErrorIs(t, err, context.DeadlineExceeded)
			}
			require.ErrorIs(t, held.Release(), lock.ErrUnavailable)

			repair()
			require.NoError(t, patient.granted(t).Release())
		})
	}
}

func TestSlowAnswerIsNoOutage(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker(lock.WithLease(3*time.Second), lock.WithFailFast())
	spy.intercept(func(_ string, send func() error) error {
		time.Sleep(250 * time.Millisecond) // redsync alone would stop at 150 ms
		return send()
	})
	require.NoError(t, take(t, locker, "k").Release())
}

func TestFrozenRedisEndsTheHoldersContextAndDoesNotHangClose(t *testing.T) {
	r := newFixture(t)
	locker := r.locker(lock.WithLease(lease))
	held := take(t, locker, "k")
	r.server.Freeze()
	waiting := enqueue(t.Context(), t, locker, "other")
	requireLost(t, held)

	closed := make(chan struct{})
	go func() {
		defer close(closed)
		locker.Close()
	}()
	receive(t, closed)
	require.ErrorIs(t, receive(t, waiting).err, lock.ErrUnavailable)
}

func TestSlowReleaseIsNotReportedAsALoss(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	held := take(t, locker, "k")
	spy.intercept(func(verb string, send func() error) error {
		if verb == "release" {
			time.Sleep(300 * time.Millisecond) // long enough for a later command to be sent on another connection
		}
		return send()
	})
	released := make(chan error, 1)
	go func() { released <- held.Release() }()
	eventually(t, func() bool { return spy.sent("release") == 1 })
	take(t, locker, "k", lock.WithWait(0))
	require.NotErrorIs(t, receive(t, released), lock.ErrLost)
}

func TestReleaseDoesNotWaitForAStalledCommand(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker(lock.WithSharedHold())
	first, second := take(t, locker, "first"), take(t, locker, "second")
	spy.intercept(func(_ string, send func() error) error {
		if spy.sent("release") == 1 {
			<-t.Context().Done()
		}
		return send()
	})
	require.NoError(t, first.Release())
	for spy.sent("release") == 0 {
		runtime.Gosched()
	}
	require.NoError(t, second.Release())
	eventually(t, func() bool { return r.redis.Exists(t.Context(), "second").Val() == 0 })
}
