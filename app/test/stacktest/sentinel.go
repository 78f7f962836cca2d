package stacktest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

// MasterName is what a SentinelSet's Sentinel calls its master.
const MasterName = "likelock"

// SentinelSet is a master, its replica, and one Sentinel. The fields keep the
// roles that the servers had at the start.
type SentinelSet struct {
	Master, Replica, Sentinel *stack.Redis
}

// Sentinel starts a SentinelSet that is ready to fail over: kill or freeze the
// master, and a few seconds later the replica has taken its place.
func Sentinel(tb testing.TB) *SentinelSet {
	tb.Helper()
	const syncAtOnce = "repl-diskless-sync-delay 0"
	set := &SentinelSet{Master: Redis(tb, syncAtOnce)}
	set.Replica = Redis(tb, syncAtOnce, fmt.Sprintf("replicaof 127.0.0.1 %d", set.Master.Port()))

	// A Sentinel asks a master for its replicas at once, and then only every 10 s.
	master := RedisClient(tb, set.Master)
	await(tb, "the replica to catch up", func(ctx context.Context) bool {
		// Only an acknowledged write shows that the master has begun to stream.
		return master.Publish(ctx, "stacktest", "").Err() == nil &&
			strings.Contains(master.Info(ctx, "replication").Val(), "state=online") &&
			master.Wait(ctx, 1, time.Second).Val() == 1
	})

	var err error
	set.Sentinel, err = stack.StartSentinel(tb.Context(), tb.TempDir(),
		fmt.Sprintf("sentinel monitor %s 127.0.0.1 %d 1", MasterName, set.Master.Port()),
		"sentinel down-after-milliseconds "+MasterName+" 2000",
		"sentinel failover-timeout "+MasterName+" 5000")
	require.NoError(tb, err)
	tb.Cleanup(set.Sentinel.Kill)

	sentinel := redis.NewSentinelClient(&redis.Options{Addr: set.Sentinel.Addr()})
	defer sentinel.Close()
	await(tb, "the Sentinel to find the replica", func(ctx context.Context) bool {
		replicas := sentinel.Replicas(ctx, MasterName).Val()
		return len(replicas) == 1 && replicas[0]["flags"] == "slave" && replicas[0]["master-link-status"] == "ok"
	})
	return set
}

// URL is the set's address in the form that --redis-url takes.
func (s *SentinelSet) URL() string {
	return "redis+sentinel://" + s.Sentinel.Addr() + "?master_name=" + MasterName
}

// Client connects to whichever server is the master, until the test ends.
func (s *SentinelSet) Client(tb testing.TB) *redis.Client {
	tb.Helper()
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: MasterName, SentinelAddrs: []string{s.Sentinel.Addr()}, ContextTimeoutEnabled: true,
	})
	tb.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	return client
}
