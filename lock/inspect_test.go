package lock_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func inspect(tb testing.TB, locker *lock.Locker, key string) lock.Status {
	tb.Helper()
	status, err := locker.Inspect(tb.Context(), key)
	require.NoError(tb, err)
	return status
}

func forceRelease(tb testing.TB, locker *lock.Locker, key string) lock.Status {
	tb.Helper()
	status, err := locker.ForceRelease(tb.Context(), key)
	require.NoError(tb, err)
	return status
}

func TestInspectNamesTheHolderItsLeaseAndTheWaiters(t *testing.T) {
	r := newFixture(t)
	operator := r.locker()
	require.Zero(t, inspect(t, operator, "k"))
	held := take(t, r.locker(), "k", lock.WithLease(time.Hour))
	r.enqueue(r.locker(), "k", 1)
	r.enqueue(r.locker(), "k", 2, lock.WithRead())

	status := inspect(t, operator, "k")
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Len(t, status.Holders, 1)
	require.True(t, strings.HasPrefix(status.Holders[0].ID, fmt.Sprintf("%s/%d/", host, os.Getpid())), status.Holders[0].ID)
	require.InDelta(t, time.Hour, status.Holders[0].Lease, float64(time.Minute))
	require.Equal(t, 2, status.Waiting)
	require.NoError(t, held.Release())
}

func TestEverySortOfHolderHearsOfAForcedRelease(t *testing.T) {
	t.Parallel()
	for name, option := range map[string]lock.Option{
		"exclusive": lock.WithLease(lease), "shared": lock.WithSharedHold(), "read": lock.WithRead(),
		"permit": lock.WithPermits(2), "fixed lease": lock.WithFixedLease(2 * lease),
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			held := take(t, r.locker(lock.WithLease(lease)), "k", option)
			waiting := r.enqueue(r.locker().WithoutPolling(), "k", 1)
			before := forceRelease(t, r.locker(), "k")
			require.Len(t, before.Holders, 1)
			require.Equal(t, 1, before.Waiting)
			successor := waiting.granted(t)

			requireLost(t, held)
			require.ErrorContains(t, held.Release(), "Redis no longer has it")
			require.NoError(t, successor.Release())
			r.awaitEmpty()
		})
	}
}

func TestForcedReleaseFreesAnotherProgramsLockButNoOtherType(t *testing.T) {
	r := newFixture(t)
	locker := r.locker()
	require.NoError(t, r.redis.Set(t.Context(), "k", "any value", 0).Err())
	require.Equal(t, []lock.Holder{{ID: "any value", Lease: -time.Millisecond}}, forceRelease(t, locker, "k").Holders)
	require.Zero(t, forceRelease(t, locker, "k"))
	r.awaitEmpty()

	require.NoError(t, r.redis.HSet(t.Context(), "k", "field", 1).Err())
	_, err := locker.ForceRelease(t.Context(), "k")
	require.ErrorContains(t, err, "WRONGTYPE")
	require.EqualValues(t, 1, r.redis.Exists(t.Context(), "k").Val())
}

// A lossyConn breaks after it has sent a forced release, and counts those.
type lossyConn struct {
	net.Conn
	sent *atomic.Int32
}

func (c lossyConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if strings.HasSuffix(string(p), "\r\nrelease\r\n") {
		c.sent.Add(1)
		return n, io.EOF // go-redis repeats other commands after this error.
	}
	return n, err
}

func TestForcedReleaseIsNotRepeatedWhenItsReplyIsLost(t *testing.T) {
	r := newFixture(t)
	var sent atomic.Int32
	client := redis.NewClient(&redis.Options{
		Addr: r.server.Addr(),
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return lossyConn{conn, &sent}, err
		},
	})
	t.Cleanup(func() { _ = client.Close() })
	_, err := newLocker(t, client).ForceRelease(t.Context(), "k")
	require.ErrorIs(t, err, lock.ErrUnavailable)
	require.EqualValues(t, 1, sent.Load())
}
