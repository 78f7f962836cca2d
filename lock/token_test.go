package lock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/lock"
)

func drawToken(t *testing.T, locker *lock.Locker, keys ...string) int64 {
	t.Helper()
	held, err := locker.AcquireAll(t.Context(), keys)
	require.NoError(t, err)
	token, err := held.NextToken()
	require.NoError(t, err)
	require.NoError(t, held.Release())
	return token
}

func TestTokensGrowAcrossProcessesAndLossOfData(t *testing.T) {
	r := newFixture(t)
	lockers := []*lock.Locker{r.locker(), r.locker()}
	var last int64
	for i := range 30 {
		switch i {
		case 10:
			require.NoError(t, r.redis.FlushAll(t.Context()).Err())
		case 20:
			r.server.Kill()
			require.NoError(t, r.server.Start(t.Context()))
		}
		token := drawToken(t, lockers[i%2], "k")
		require.Greater(t, token, last)
		last = token
	}
	require.Equal(t, []string{"lock:token"}, r.redis.Keys(t.Context(), "*").Val())
}

func TestTokensGrowWhenTheClockStepsBack(t *testing.T) {
	r := newFixture(t)
	issued := time.Now().Add(time.Hour).UnixMicro()
	require.NoError(t, r.redis.Set(t.Context(), "lock:token", issued, 0).Err())
	locker := r.locker()
	require.Equal(t, issued+1, drawToken(t, locker, "k"))
	require.Equal(t, issued+2, drawToken(t, locker, "k"))
}

func TestOnlyTheHolderGetsAToken(t *testing.T) {
	r := newFixture(t)
	stale := take(t, r.locker(), "k")
	require.NoError(t, r.redis.Del(t.Context(), "k").Err())
	successor := take(t, r.locker(), "k")
	_, err := stale.NextToken()
	require.ErrorIs(t, err, lock.ErrLost)
	require.ErrorIs(t, context.Cause(stale.Context()), lock.ErrLost)

	require.NoError(t, successor.Release())
	_, err = successor.NextToken()
	require.ErrorContains(t, err, "released")
}

func TestQuorumRefusesToIssueTokens(t *testing.T) {
	_, clients := threeNodes(t)
	_, err := take(t, newQuorum(t, clients), "k").NextToken()
	require.ErrorIs(t, err, errors.ErrUnsupported)
}

// requireTokenPassesEveryCounter sets one key's counter far ahead of the others'.
func requireTokenPassesEveryCounter(t *testing.T, client *redis.ClusterClient) {
	t.Helper()
	ahead := time.Now().Add(time.Hour).UnixMicro()
	require.NoError(t, client.Set(t.Context(), "lock:token:"+lock.SlotTag("b"), ahead, 0).Err())
	locker := newLocker(t, client)
	token := drawToken(t, locker, "a", "b", "c")
	require.Greater(t, token, ahead)
	for _, key := range []string{"a", "b", "c"} {
		require.Greater(t, drawToken(t, locker, key), token)
	}
}
