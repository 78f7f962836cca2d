//go:build slow

package relay_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const noServer = -1

// strike causes a fault while a batch of toggles waits in PostgreSQL, and then lets that batch go on.
// It gives the moment before the fault.
func strike(t *testing.T, stores apptest.Stores, fault func()) time.Time {
	t.Helper()
	db := stores.DB(t)
	tx := db.MustBegin()
	defer func() { assert.NoError(t, tx.Rollback()) }()
	tx.MustExec(`LOCK TABLE likelock.stored_reactions IN SHARE MODE`)
	apptest.Until(t, "a write waits in PostgreSQL", func() (waits bool) {
		assert.NoError(t, db.Get(&waits, `
			SELECT EXISTS (SELECT FROM pg_locks JOIN pg_database ON oid = database
				WHERE NOT granted AND mode = 'RowExclusiveLock' AND datname = current_database())`))
		return waits
	})
	struck := time.Now()
	fault()
	return struck
}

// caught reports whether the fault met a relayed write in flight: one that another server than
// the holder took before the fault, and whose outcome it never learned.
func caught(failed []toggle, holder int, struck time.Time) bool {
	return slices.ContainsFunc(failed, func(toggle toggle) bool {
		return toggle.server != holder && toggle.began.Before(struck) && toggle.reply.Status == http.StatusGatewayTimeout
	})
}

// untilCaught repeats a trial until its fault meets a relayed write in flight. That is nearly always
// the first, but on a busy machine the lock may just have changed hands.
func untilCaught(t *testing.T, trial func(t *testing.T) bool) {
	const trials = 5
	for range trials {
		met := false
		if passed := t.Run("trial", func(t *testing.T) { met = trial(t) }); met || !passed {
			return
		}
	}
	t.Errorf("no relayed write was in flight at any of %d faults", trials)
}

func TestAHoldersDeathAppliesNoToggleTwice(t *testing.T) {
	t.Parallel()
	untilCaught(t, func(t *testing.T) bool {
		stores := apptest.NewStores(t)
		servers := serve(t, stores, 3, "--lock-lease=1s", "--lock-wait=30s")
		load := startLoad(t, servers)

		holder := awaitHolder(t, servers)
		struck := strike(t, stores, servers[holder].Kill)
		awaitHolder(t, slices.Delete(slices.Clone(servers), holder, holder+1))
		return caught(expectOnlyUnknown(t, load.check(stores), holder), holder, struck)
	})
}

func TestAPausedHolderAppliesNoToggleTwice(t *testing.T) {
	t.Parallel()
	untilCaught(t, func(t *testing.T) bool {
		stores := apptest.NewStores(t)
		servers := serve(t, stores, 3, "--lock-lease=1s", "--lock-wait=30s")
		load := startLoad(t, servers)

		holder := awaitHolder(t, servers)
		struck := strike(t, stores, servers[holder].Freeze)
		awaitHolder(t, slices.Delete(slices.Clone(servers), holder, holder+1))
		servers[holder].Thaw()
		awaitHolder(t, servers)
		failed := load.check(stores)
		for _, toggle := range failed {
			assert.Contains(t, []int{503, 504}, toggle.reply.Status, toggle.reply)
		}
		return caught(failed, holder, struck)
	})
}

func TestOnlyTheWritesOnTheirWayFailWhenRedisDies(t *testing.T) {
	t.Parallel()
	untilCaught(t, func(t *testing.T) bool {
		redis := stacktest.Redis(t)
		stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
		servers := serve(t, stores, 3, "--lock-wait=30s")
		load := startLoad(t, servers)

		holder := awaitHolder(t, servers)
		var died time.Time
		struck := strike(t, stores, func() {
			redis.Kill()
			died = time.Now()
		})
		load.awaitMore()
		require.NoError(t, redis.Start(t.Context()))
		awaitHolder(t, servers)
		unknown := expectOnlyUnknown(t, load.check(stores), noServer)
		for _, toggle := range unknown {
			assert.True(t, toggle.began.Before(died), "it began when Redis was down: %s", toggle.reply)
		}
		return caught(unknown, holder, struck)
	})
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
