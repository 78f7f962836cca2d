//go:build slow

package stacktest_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
)

func TestPgBouncerReachesTheSameDatabase(t *testing.T) {
	t.Parallel()
	direct := stacktest.Database(t)
	pooled := stacktest.PgBouncer(t, direct)
	require.NotEqual(t, direct, pooled)
	require.NoError(t, execute(t, pooled, "CREATE TABLE mine ()"))
	require.NoError(t, execute(t, direct, "TABLE mine"))
}

func TestSentinelPromotesTheReplica(t *testing.T) {
	t.Parallel()
	set := stacktest.Sentinel(t)
	client := set.Client(t)
	require.NoError(t, client.Set(t.Context(), "before", 1, 0).Err())

	set.Master.Kill()
	require.Eventually(t, func() bool { return client.Set(t.Context(), "after", 2, 0).Err() == nil },
		time.Minute, 100*time.Millisecond)
	require.Equal(t, "2", stacktest.RedisClient(t, set.Replica).Get(t.Context(), "after").Val())
}

func TestClusterSpreadsKeysOverItsNodes(t *testing.T) {
	t.Parallel()
	set := stacktest.Cluster(t)
	client := set.Client(t)
	for i := range 30 {
		require.NoError(t, client.Set(t.Context(), strconv.Itoa(i), i, 0).Err())
	}
	for _, node := range set.Nodes {
		require.Positive(t, stacktest.RedisClient(t, node).DBSize(t.Context()).Val())
	}
}
