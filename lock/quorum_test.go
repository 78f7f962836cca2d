package lock_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/lock"
)

func threeNodes(t *testing.T) (servers []*stack.Redis, clients []redis.UniversalClient) {
	t.Parallel()
	for range 3 {
		server := stacktest.Redis(t)
		servers, clients = append(servers, server), append(clients, plainClient(t, server.Addr()))
	}
	return servers, clients
}

func TestQuorumOfThreeWorksWithOneNodeDownAndRefusesWithTwo(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			servers, clients := threeNodes(t)
			lockers := []*lock.Locker{newQuorum(t, clients), newQuorum(t, clients), newQuorum(t, clients)}
			requireExclusion(t, "k", 10, lockers...)

			outage(t, servers[0])
			renewed := take(t, lockers[0], "renewed", lock.WithLease(lease))
			requireExclusion(t, "k", 10, lockers...)
			require.Never(t, func() bool { return renewed.Context().Err() != nil }, lease, 20*time.Millisecond)

			outage(t, servers[1])
			_, err := lockers[1].Acquire(t.Context(), "free", lock.WithFailFast())
			require.ErrorIs(t, err, lock.ErrUnavailable)
			requireLost(t, renewed)
		})
	}
}

func TestQuorumNeedsAMajorityAndGivesBackAMinority(t *testing.T) {
	_, clients := threeNodes(t)
	locker := newQuorum(t, clients)
	require.NoError(t, clients[0].Set(t.Context(), "k", "another's", 0).Err())
	require.NoError(t, take(t, locker, "k").Release())

	eventually(t, func() bool { return clients[1].SetNX(t.Context(), "k", "another's", 0).Val() })
	requireBusy(t, locker, "k")
	eventually(t, func() bool { return clients[2].Exists(t.Context(), "k").Val() == 0 })
}

func TestQuorumServesInOrderOfArrivalAfterANodeForgets(t *testing.T) {
	_, clients := threeNodes(t)
	held := take(t, newQuorum(t, clients), "k")
	var waiters []pending
	for range 3 {
		waiters = append(waiters, enqueue(t.Context(), t, newQuorum(t, clients), "k"))
	}
	require.NoError(t, clients[0].FlushAll(t.Context()).Err())
	for _, client := range clients[1:] {
		(&fixture{T: t, redis: client}).awaitQueueLength("k", 3)
	}
	for _, next := range waiters {
		require.NoError(t, held.Release())
		held = next.granted(t)
	}
}

func TestQuorumLetsReadersInTogetherAndKeepsAWriterOut(t *testing.T) {
	_, clients := threeNodes(t)
	readers := []*lock.Lock{
		take(t, newQuorum(t, clients), "k", lock.WithRead()),
		take(t, newQuorum(t, clients), "k", lock.WithRead()),
	}
	writer := newQuorum(t, clients)
	for _, reader := range readers {
		requireBusy(t, writer, "k")
		require.NoError(t, reader.Release())
	}
	take(t, writer, "k")
}
