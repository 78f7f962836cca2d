//go:build slow

package relay_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const noServer = -1

func TestAHoldersDeathAppliesNoToggleTwice(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := serve(t, stores, 3, "--lock-lease=1s", "--lock-wait=30s")
	load := startLoad(t, servers)

	holder := awaitHolder(t, servers)
	servers[holder].Kill()
	awaitHolder(t, slices.Delete(slices.Clone(servers), holder, holder+1))
	expectOnlyUnknown(t, load.check(stores), holder)
}

func TestAPausedHolderAppliesNoToggleTwice(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := serve(t, stores, 3, "--lock-lease=1s", "--lock-wait=30s")
	load := startLoad(t, servers)

	holder := awaitHolder(t, servers)
	servers[holder].Freeze()
	awaitHolder(t, slices.Delete(slices.Clone(servers), holder, holder+1))
	servers[holder].Thaw()
	awaitHolder(t, servers)
	for _, toggle := range load.check(stores) {
		assert.Contains(t, []int{503, 504}, toggle.reply.Status, toggle.reply)
	}
}

func TestOnlyTheWritesOnTheirWayFailWhenRedisDies(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	servers := serve(t, stores, 3, "--lock-wait=30s")
	load := startLoad(t, servers)

	awaitHolder(t, servers)
	redis.Kill()
	died := time.Now()
	load.awaitMore()
	require.NoError(t, redis.Start(t.Context()))
	awaitHolder(t, servers)
	for _, toggle := range expectOnlyUnknown(t, load.check(stores), noServer) {
		assert.True(t, toggle.began.Before(died), "it began when Redis was down: %s", toggle.reply)
	}
}

func TestWritesAreRelayedOnAClusterAndUnderSentinel(t *testing.T) {
	for _, topology := range []string{"cluster", "sentinel"} {
		t.Run(topology, func(t *testing.T) {
			t.Setenv("LIKELOCK_TEST_TOPOLOGY", topology)
			stores := apptest.NewStores(t)
			servers := serve(t, stores, 3, "--lock-lease=10s")
			load := startLoad(t, servers)
			awaitHolder(t, servers)
			assert.Empty(t, load.check(stores))
		})
	}
}
