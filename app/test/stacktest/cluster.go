package stacktest

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

const (
	clusterNodes = 3
	clusterSlots = 16384
)

// ClusterSet is a Redis Cluster of three masters, with no replicas.
type ClusterSet struct {
	Nodes []*stack.Redis
}

// Cluster starts a ClusterSet, in two or three seconds.
func Cluster(tb testing.TB) *ClusterSet {
	tb.Helper()
	ctx := tb.Context()
	set := &ClusterSet{}
	var clients []*redis.Client
	for i := range clusterNodes {
		bus := Port(tb).Number
		node := Redis(tb, "cluster-enabled yes", "cluster-port "+strconv.Itoa(bus))
		client := RedisClient(tb, node)
		require.NoError(tb, client.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err())
		require.NoError(tb, client.Do(ctx, "CLUSTER", "ADDSLOTSRANGE",
			i*clusterSlots/clusterNodes, (i+1)*clusterSlots/clusterNodes-1).Err())
		for _, earlier := range clients { // quicker than gossip
			require.NoError(tb, earlier.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", node.Port(), bus).Err())
		}
		set.Nodes, clients = append(set.Nodes, node), append(clients, client)
	}
	for _, client := range clients {
		await(tb, "the cluster to form", func(ctx context.Context) bool {
			return strings.Contains(client.ClusterInfo(ctx).Val(), "cluster_state:ok")
		})
	}
	return set
}

// Addrs lists the nodes as host:port.
func (s *ClusterSet) Addrs() []string {
	addrs := make([]string, len(s.Nodes))
	for i, node := range s.Nodes {
		addrs[i] = node.Addr()
	}
	return addrs
}

// URL is the cluster's address in the form that --redis-url takes.
func (s *ClusterSet) URL() string {
	addrs := s.Addrs()
	return "redis+cluster://" + addrs[0] + "?addr=" + strings.Join(addrs[1:], "&addr=")
}

// Client connects to the cluster until the test ends.
func (s *ClusterSet) Client(tb testing.TB) *redis.ClusterClient {
	tb.Helper()
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: s.Addrs(), ContextTimeoutEnabled: true})
	tb.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	return client
}
