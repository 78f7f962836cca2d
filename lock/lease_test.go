package lock_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

// lease is short enough to wait for, and long enough to be renewed on a busy machine.
const lease = 2 * time.Second

var errInjected = errors.New("injected failure")

// requireNoMoreRenewals watches for as long as it takes a renewal to be due twice.
func requireNoMoreRenewals(t *testing.T, s *spy) {
	t.Helper()
	before := s.sent("renew")
	require.Never(t, func() bool { return s.sent("renew") > before }, lease*2/3, 20*time.Millisecond)
}

func TestRenewalSurvivesAFailedAttemptASilentOneAndAReconnect(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(r *fixture, send func() error) error{
		"failed": func(*fixture, func() error) error { return errInjected },
		"silent": func(r *fixture, _ func() error) error { <-r.Context().Done(); return errInjected },
		"reconnect": func(r *fixture, send func() error) error {
			return errors.Join(r.redis.ClientKillByFilter(r.Context(), "TYPE", "normal").Err(), send())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			locker, spy := r.spiedLocker(lock.WithLease(2 * lease))
			var struck atomic.Bool
			spy.intercept(func(verb string, send func() error) error {
				if verb == "renew" && !struck.Swap(true) {
					return fault(r, send)
				}
				return send()
			})
			held := take(t, locker, "k")
			require.Never(t, func() bool { return held.Context().Err() != nil }, 2*lease, 20*time.Millisecond)
			require.True(t, struck.Load())
			require.NoError(t, held.Release())
		})
	}
}

func TestRenewalStopsOnRelease(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker(lock.WithLease(lease))
	require.NoError(t, take(t, locker, "k").Release())
	requireNoMoreRenewals(t, spy)
}

func TestRenewalStopsOnAReleaseThatFails(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker(lock.WithLease(lease))
	spy.intercept(func(verb string, send func() error) error {
		if verb == "release" {
			return errInjected
		}
		return send()
	})
	require.ErrorIs(t, take(t, locker, "k").Release(), lock.ErrUnavailable)
	requireNoMoreRenewals(t, spy)
	r.awaitEmpty()
}

func TestAcquireCancelledAsItSucceedsLeavesNothingToRenew(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	// The cancellation falls before the reply is read, or races with the admission.
	for i := range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		spy.intercept(func(verb string, send func() error) error {
			err := send()
			if verb == "write" && i%2 == 0 {
				cancel()
			} else if verb == "write" {
				time.AfterFunc(time.Duration(i)*time.Microsecond, cancel)
			}
			return err
		})
		if held, err := locker.Acquire(ctx, "k"); err == nil {
			require.NoError(t, held.Release())
		} else {
			require.Equal(t, context.Canceled, err)
		}
		cancel()
		eventually(t, func() bool { return locker.LocalQueues() == 0 })
	}
	r.awaitEmpty()
}

func TestContextEndsBeforeTheLeaseWhenRedisIsSilent(t *testing.T) {
	r := newFixture(t)
	const long = 3 * lease // its last tenth is this test's margin on a busy machine
	locker, spy := r.spiedLocker(lock.WithLease(long))
	spy.intercept(func(verb string, send func() error) error {
		if verb != "write" {
			<-t.Context().Done()
		}
		return send()
	})
	held := take(t, locker, "k")
	requireLost(t, held)
	require.EqualValues(t, 1, r.redis.Exists(t.Context(), "k").Val(), "the lease ended first")
	require.ErrorIs(t, held.Release(), lock.ErrLost)
}

func TestExpiredHolderCannotRenewOrReleaseItsSuccessorsLock(t *testing.T) {
	r := newFixture(t)
	late := r.locker()
	// One holder finds out by renewing, the other by releasing.
	renewing, releasing := take(t, late, "a", lock.WithLease(lease)), take(t, late, "b")
	next := r.locker()
	var successors []*lock.Lock
	for _, key := range []string{"a", "b"} {
		require.NoError(t, r.redis.PExpire(t.Context(), key, time.Millisecond).Err())
		successors = append(successors, take(t, next, key, lock.WithFixedLease(time.Hour)))
	}

	requireLost(t, renewing)
	require.ErrorIs(t, renewing.Release(), lock.ErrLost)
	require.ErrorIs(t, releasing.Release(), lock.ErrLost)
	late.Close()
	require.Greater(t, r.redis.PTTL(t.Context(), "a").Val(), 50*time.Minute)
	for _, held := range successors {
		require.NoError(t, held.Release())
	}
}

func TestFixedLeaseIsNeverRenewedAndFreesItsOwnProcess(t *testing.T) {
	r := newFixture(t)
	locker, spy := r.spiedLocker()
	start := time.Now()
	hung := take(t, locker, "k", lock.WithFixedLease(lease))
	next := take(t, locker, "k")
	require.GreaterOrEqual(t, time.Since(start), lease)
	requireLost(t, hung)
	require.Zero(t, spy.sent("renew"))
	require.ErrorIs(t, hung.Release(), lock.ErrLost)
	require.NoError(t, next.Release())
}

func TestMaxHoldRenewsUpToItsLimitAndNoFurther(t *testing.T) {
	r := newFixture(t)
	const limit = lease * 3 / 2
	start := time.Now()
	hung := take(t, r.locker(), "k", lock.WithLease(lease), lock.WithMaxHold(limit))
	requireLost(t, hung)
	require.ErrorContains(t, context.Cause(hung.Context()), "longest hold")
	require.Greater(t, time.Since(start), lease)
	require.Less(t, r.redis.PTTL(t.Context(), "k").Val(), lease/2)
	require.NoError(t, take(t, r.locker(), "k").Release())
}

func TestHandedOverLockGetsItsWholeLease(t *testing.T) {
	r := newFixture(t)
	for _, opt := range []lock.Option{lock.WithLease(time.Hour), lock.WithFixedLease(time.Hour)} {
		held := take(t, r.locker(), "k")
		waiting := r.enqueue(r.locker(), "k", 1, opt)
		require.NoError(t, held.Release())
		held = waiting.granted(t)
		eventually(t, func() bool { return r.redis.PTTL(t.Context(), "k").Val() > 50*time.Minute })
		require.NoError(t, held.Release())
	}
}
