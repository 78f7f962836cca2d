//go:build upgrade

package upgrade

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// readSchema describes every relation, constraint and function.
func readSchema(t *testing.T, stores apptest.Stores) (objects []string) {
	require.NoError(t, stores.DB(t).Select(&objects, `
		SELECT concat_ws(' ', relname, relnatts, relchecks) FROM pg_class WHERE relnamespace = 'likelock'::regnamespace
		UNION ALL SELECT concat_ws(' ', conname, xmin) FROM pg_constraint WHERE connamespace = 'likelock'::regnamespace
		UNION ALL SELECT concat_ws(' ', proname, xmin) FROM pg_proc WHERE pronamespace = 'likelock'::regnamespace
		ORDER BY 1`))
	require.NotEmpty(t, objects)
	return objects
}

// readRows gives every row of every table, with the transaction that wrote it.
func readRows(t *testing.T, stores apptest.Stores) (tables []string) {
	require.NoError(t, stores.DB(t).Select(&tables, `
		SELECT relname || query_to_xml(format('SELECT xmin::text, t::text FROM %s t ORDER BY 2', oid::regclass), true, false, '')::text
		FROM pg_class WHERE relnamespace = 'likelock'::regnamespace AND relkind = 'r' ORDER BY relname`))
	require.NotEmpty(t, tables)
	return tables
}

func TestTheUpgradeIsRefusedBesideLiveServers(t *testing.T) {
	eachReleaseAndMode(t, func(t *testing.T, from version, mode string) {
		stores, flags, current := apptest.NewStores(t), serveFlags(mode, "1s"), apptest.Build(t)
		one, two := from.binary(t).Serve(t, stores, flags...), from.binary(t).Serve(t, stores, flags...)
		one.Like(one.Create(board), "ann")
		before := readSchema(t, stores)
		from.binary(t).Serve(t, stores, flags...).Kill()

		current.Env = stores.Env()
		serve := current.Start(t, append([]string{"serve", "--api-key=key", "--listen=127.0.0.1:0"}, flags...)...)
		for _, result := range []apptest.Result{command(t, current, stores, "migrate"), serve.Wait()} {
			assert.Equal(t, 1, result.Status)
			assert.Regexp(t, `earlier format are running on this database: 2;.*Stop them all`, result.Stderr)
		}

		assert.Equal(t, before, readSchema(t, stores))
		assert.Equal(t, 2, two.Like(board, "bob").LikeCount)
		require.Zero(t, one.Stop().Status)
		one.Restart()
		assert.Equal(t, 3, one.Like(board, "cy").LikeCount)
	})
}

// The heartbeat is uncommitted when the migration first looks, as that of a server is while it joins.
func TestAServerThatJoinsDuringTheCheckStopsTheUpgrade(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		stores, current := apptest.NewStores(t), apptest.Build(t)
		run(t, from.binary(t), stores, "migrate")
		before, db := readSchema(t, stores), stores.DB(t)
		joining := db.MustBegin()
		defer func() { _ = joining.Rollback() }() // It is committed unless the test has failed.
		joining.MustExec(`INSERT INTO likelock.servers (id, seen_at) VALUES ('joining', now() + interval '1 hour')`)

		current.Env = stores.Env()
		migration := current.Start(t, "migrate")
		await(t, func(c *assert.CollectT) {
			var waits bool
			assert.NoError(c, db.Get(&waits, `SELECT EXISTS (SELECT FROM pg_locks
				WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
				AND relation = 'likelock.servers'::regclass AND NOT granted)`))
			assert.True(c, waits, "the migration asks for the table")
		})
		require.NoError(t, joining.Commit())

		result := migration.Wait()
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "running on this database: 1;")
		assert.Equal(t, before, readSchema(t, stores))
	})
}

// The insert is that of a server which found the schema in order just before the upgrade began.
func TestNoServerJoinsDuringTheUpgrade(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		s := newSite(t, from)
		resume := s.stall("likelock.stored_targets")
		migration := startMigration(t, s.Stores)
		s.awaitSession(t, true, `wait_event = 'PgSleep'`)

		joined := make(chan error)
		go func() {
			_, err := s.db.Exec(`INSERT INTO likelock.servers SELECT 'late', clock_timestamp()`)
			joined <- err
		}()
		s.awaitSession(t, true, `wait_event = 'relation'`)
		resume()
		require.ErrorContains(t, <-joined, "violates")
		require.Zero(t, migration.Wait().Status)
	})
}

func TestAReleaseWritesNothingAfterTheUpgrade(t *testing.T) {
	eachReleaseAndMode(t, func(t *testing.T, from version, mode string) {
		redis := stacktest.Redis(t)
		stores := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: redis.URL()}
		old, flags := from.binary(t), serveFlags(mode, "24h")
		// It leaves work in Redis, which a command would flush.
		server := old.Serve(t, stores, flags...)
		server.Like(server.Create(board), "ann")
		search(server.Client, "coffee")
		server.Kill()
		run(t, apptest.Build(t), stores, "migrate")

		schema, rows, admin := readSchema(t, stores), readRows(t, stores), stacktest.RedisClient(t, redis)
		require.NoError(t, admin.ConfigResetStat(t.Context()).Err())
		for _, args := range [][]string{append([]string{"serve"}, flags...), {"migrate"}, {"import", "board-likes", "-"}} {
			old.Stdin = strings.NewReader("board_id,member_id\n15,bob\n")
			result := command(t, old, stores, args...)
			assert.Equal(t, 1, result.Status, args)
			assert.Contains(t, result.Stderr, "use a newer likelock", args)
		}
		for _, args := range [][]string{{"export"}, {"verify", "--repair"}} {
			assert.Equal(t, 1, command(t, old, stores, args...).Status, args)
		}

		assert.Equal(t, schema, readSchema(t, stores))
		assert.Equal(t, rows, readRows(t, stores))
		calls := regexp.MustCompile(`cmdstat_[^:]+`).FindAllString(admin.Info(t.Context(), "commandstats").Val(), -1)
		assert.Equal(t, []string{"cmdstat_config|resetstat"}, calls, "Redis got no command but this test's own")
	})
}

func TestAServerThatWasPausedThroughTheUpgradeTakesNoLike(t *testing.T) {
	eachReleaseAndMode(t, func(t *testing.T, from version, mode string) {
		stores, flags := apptest.NewStores(t), serveFlags(mode, "24h")
		old := from.binary(t).Serve(t, stores, flags...)
		old.Like(old.Create(board), "ann")
		old.Freeze()
		current := apptest.Serve(t, stores, flags...)
		assert.Equal(t, 2, current.Like(board, "bob").LikeCount)

		old.Thaw()
		assert.NotEqual(t, http.StatusOK, old.As("cy").Do(http.MethodPut, board.Path("/like"), nil).Status)
		assert.Equal(t, 1, old.Wait().Status)
		assert.Equal(t, apptest.LikeState{LikeCount: 2}, current.Liked(board, "cy"))
	})
}

func TestThisCodeRefusesALaterFormat(t *testing.T) {
	t.Parallel()
	stores, current := apptest.NewStores(t), apptest.Build(t)
	run(t, current, stores, "migrate")
	stores.DB(t).MustExec(`UPDATE likelock.format SET format = format + 1`)
	for _, name := range []string{"serve", "migrate", "export"} {
		result := command(t, current, stores, name)
		assert.Equal(t, 1, result.Status, name)
		assert.Contains(t, result.Stderr, "newer", name)
	}
}
