//go:build slow

package redis_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

func TestTheDocumentedUserIsEnoughOnACluster(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		cluster := stacktest.Cluster(t)
		for _, node := range cluster.Nodes {
			admin(t, node, documented(t, ">password"), documented(t, "+command"))
		}
		useEveryFeature(t, asUser(t, cluster.URL()), flags, cluster.Nodes...)
	})
}

func TestAFrozenMasterStopsOnlyItsOwnBoards(t *testing.T) {
	t.Parallel()
	cluster := stacktest.Cluster(t)
	for _, node := range cluster.Nodes {
		admin(t, node, "CONFIG SET cluster-require-full-coverage no")
	}
	stores, metrics := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: cluster.URL()}, stacktest.Port(t).Addr()
	// Views are durable, so that a lock on the frozen master fails beside the buffered likes.
	server := apptest.Serve(t, stores, "--like-mode=buffered", "--auto-create", "--flush-interval=50ms", "--lock-wait=30s",
		"--metrics-listen="+metrics)
	awaitUp := func(value string) {
		eventually(t, "likelock_redis_up is "+value, func() bool {
			return strings.Contains(string(apptest.NewClient(t, "http://"+metrics).Get("/metrics").Body), "\nlikelock_redis_up "+value)
		})
	}
	const boards = 32
	for i := range boards {
		server.Like(apptest.Board(strconv.Itoa(i)), "first")
	}

	// Each master takes its turn, since any may hold the probe's key, a lock, or the shard that is flushed first.
	for round, node := range cluster.Nodes {
		var own, others []apptest.Target
		for i := range boards {
			if id := strconv.Itoa(i); holds(t, node, id) {
				own = append(own, apptest.Board(id))
			} else {
				others = append(others, apptest.Board(id))
			}
		}
		require.NotEmpty(t, own)
		require.NotEmpty(t, others)
		hasSite := len(stacktest.RedisClient(t, node).Keys(t.Context(), "*{site}*").Val()) > 0

		node.Freeze()
		var (
			load    sync.WaitGroup
			enough  atomic.Bool
			unknown atomic.Int64
		)
		for _, target := range own {
			load.Go(func() {
				for !enough.Load() {
					if reply := like(server.Client, target, "first"); reply.Status == http.StatusGatewayTimeout {
						unknown.Add(1)
					} else {
						reply.Expect(http.StatusServiceUnavailable)
						server.Do(http.MethodPost, target.Path("/views"), nil).Expect(http.StatusServiceUnavailable)
					}
				}
			})
		}
		member := "member-" + strconv.Itoa(round)
		for _, target := range others {
			assert.True(t, server.Like(target, member).Changed)
		}
		awaitUp("0")
		for _, target := range others {
			server.View(target)
		}
		enough.Store(true)
		load.Wait()
		// A batch waits for the frozen master only if it sends to it, which then costs a 504.
		require.LessOrEqual(t, int(unknown.Load()), 2*len(own), "batches kept waiting for the frozen master")
		require.False(t, t.Failed())
		awaitFlushed(t, stores, member, len(others))
		server.Get("/readyz").Expect(http.StatusOK)
		server.Await(`level=WARN.*` + node.Addr())

		if hasSite {
			refusal := stores.Command(t, "serve", "--like-mode=buffered", "--api-key=k", "--listen="+stacktest.Port(t).Addr())
			assert.Equal(t, 1, refusal.Status, "a buffered server cannot check whose prefix this is")
			assert.Contains(t, refusal.Stderr, "Redis")
		} else {
			assert.Zero(t, apptest.Serve(t, stores, "--like-mode=buffered").Stop().Status, "a server starts beside the frozen master")
		}

		node.Thaw()
		awaitUp("1")
		for _, target := range own {
			eventually(t, "the master takes likes", func() bool { return like(server.Client, target, "first").Status == http.StatusOK })
		}
	}
}

func TestAMasterThatIsDeclaredFailedStopsOnlyItsOwnBoardsUntilItsReplicaTakesOver(t *testing.T) {
	t.Parallel()
	cluster := stacktest.Cluster(t)
	master, bus := cluster.Nodes[0], strconv.Itoa(stacktest.Port(t).Number)
	replica := stacktest.Redis(t, "cluster-enabled yes", "cluster-port "+bus, "cluster-replica-no-failover yes")
	for _, node := range append(cluster.Nodes, replica) {
		admin(t, node, "CONFIG SET cluster-require-full-coverage no", "CONFIG SET repl-diskless-sync-delay 0")
	}
	for _, node := range cluster.Nodes {
		admin(t, node, "CLUSTER MEET 127.0.0.1 "+strconv.Itoa(replica.Port())+" "+bus)
	}
	id, client := stacktest.RedisClient(t, master).ClusterMyID(t.Context()).Val(), stacktest.RedisClient(t, replica)
	eventually(t, "the replica knows its master", func() bool { return client.ClusterReplicate(t.Context(), id).Err() == nil })
	eventually(t, "the replica follows its master", func() bool {
		return strings.Contains(client.Info(t.Context(), "replication").Val(), "master_link_status:up")
	})

	stores := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: cluster.URL()}
	flags := []string{"--like-mode=buffered", "--auto-create", "--flush-interval=50ms", "--lock-wait=30s"}
	first := apptest.Serve(t, stores, flags...)
	const boards = 32
	own := apptest.Concurrently(boards, 1, func(i int) bool {
		first.Like(apptest.Board(strconv.Itoa(i)), "first")
		return holds(t, master, strconv.Itoa(i))
	})
	require.Zero(t, first.Stop().Status)

	master.Freeze()
	others := []*stack.Redis{cluster.Nodes[1], cluster.Nodes[2], replica}
	for _, node := range others {
		admin(t, node, "CONFIG SET cluster-node-timeout 3000")
	}
	for _, node := range others {
		peer := stacktest.RedisClient(t, node)
		eventually(t, "the master is declared failed", func() bool { return strings.Contains(peer.ClusterNodes(t.Context()).Val(), "master,fail ") })
	}
	for _, node := range others {
		admin(t, node, "CONFIG SET cluster-node-timeout 60000")
	}
	server := apptest.Serve(t, stores, flags...)
	server.Await(`level=WARN.*` + master.Addr())
	healthy := 0
	for i, reply := range apptest.Concurrently(boards, boards, func(i int) apptest.Reply {
		return like(server.Client, apptest.Board(strconv.Itoa(i)), "ann")
	}) {
		if own[i] {
			reply.Problem(http.StatusServiceUnavailable, "store_unavailable")
		} else {
			reply.Expect(http.StatusOK)
			healthy++
		}
	}
	awaitFlushed(t, stores, "ann", healthy)

	admin(t, replica, "CLUSTER FAILOVER TAKEOVER")
	server.Await("the whole Redis Cluster takes writes again")
	for i := range boards {
		eventually(t, "every shard takes likes", func() bool {
			return like(server.Client, apptest.Board(strconv.Itoa(i)), "ann").Status == http.StatusOK
		})
	}
	awaitFlushed(t, stores, "ann", boards)
}

func holds(t *testing.T, node *stack.Redis, id string) bool {
	return len(stacktest.RedisClient(t, node).Keys(t.Context(), "*:board:state:"+id).Val()) > 0
}

func awaitFlushed(t *testing.T, stores apptest.Stores, member string, likes int) {
	t.Helper()
	db := stores.DB(t)
	eventually(t, "the likes are flushed", func() bool {
		var flushed int
		return db.Get(&flushed, `SELECT count(*) FROM likelock.board_likes WHERE member_id = $1`, member) == nil && flushed == likes
	})
}
