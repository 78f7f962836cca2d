//go:build slow

package postgres

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestLikesResumeWhenAReadOnlyDatabaseIsWritableAgain(t *testing.T) {
	t.Parallel()
	stores := storesAt(t, stacktest.Database(t))
	server := apptest.Serve(t, stores)
	server.Like(server.Create(board), "ann")

	// A session keeps this setting for life, as it keeps the host that a DNS name once meant.
	db := stores.DB(t)
	db.SetMaxOpenConns(1)
	var name string
	require.NoError(t, db.Get(&name, `SELECT current_database()`))
	db.MustExec(`ALTER DATABASE ` + name + ` SET default_transaction_read_only = on`)
	db.MustExec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = $1 AND application_name = 'likelock'`, name)
	like(server, "bob").Problem(503, "store_unavailable")
	server.Get("/readyz").Problem(503, "store_unavailable")
	assert.Equal(t, 1, server.Read(board).LikeCount)

	db.MustExec(`ALTER DATABASE ` + name + ` RESET default_transaction_read_only`)
	awaitLike(t, server, "eve")
	awaitReadiness(t, server, 200)
	assert.Equal(t, 2, server.Read(board).LikeCount)
}

func TestAServerIsNotReadyAfterALikeFoundTheDiskFull(t *testing.T) {
	t.Parallel()
	stores := storesAt(t, stacktest.Database(t))
	server := apptest.Serve(t, stores)
	server.Create(board)
	stores.DB(t).MustExec(`
		CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room BEFORE INSERT ON likelock.stored_reactions FOR EACH ROW EXECUTE FUNCTION no_room()`)
	apptest.Until(t, "/readyz to fail", func() bool {
		like(server, "ann").Problem(503, "store_unavailable")
		return server.Get("/readyz").Status == 503
	})

	// A balancer sends no likes to this server any more, so it must recover without one.
	stores.DB(t).MustExec(`DROP FUNCTION no_room CASCADE`)
	awaitReadiness(t, server, 200)
}

func TestAnIdleServerIsNotReadyOnAFullDisk(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t, "fsync=off")
	stores := storesAt(t, postgres.URL())
	server, db := apptest.Serve(t, stores), stores.DB(t)
	server.Get("/readyz").Expect(200)

	// Mounting a small disk needs privileges. So the names that the server's
	// sessions would give their temporary files lead to a device that is always full.
	folder := filepath.Join(postgres.Dir(), "data", "base", "pgsql_tmp")
	require.DirExists(t, folder)
	apptest.Until(t, "/readyz to fail", func() bool {
		var sessions []int
		assert.NoError(t, db.Select(&sessions, `SELECT pid FROM pg_stat_activity WHERE application_name = 'likelock'`))
		for _, pid := range sessions {
			for n := range 20 {
				_ = os.Symlink("/dev/full", filepath.Join(folder, fmt.Sprintf("pgsql_tmp%d.%d", pid, n))) // It may exist.
			}
		}
		return server.Get("/readyz").Status == 503
	})
	server.Await("No space left on device")
}

func TestAFloodOfProbesSharesOneAnswer(t *testing.T) {
	t.Parallel()
	stores := storesAt(t, stacktest.Database(t))
	server := apptest.Serve(t, stores)
	// A probe checks the epoch, and so does each heartbeat.
	db := stores.DB(t)
	db.MustExec(`
		CREATE SEQUENCE checks;
		CREATE OR REPLACE FUNCTION likelock.check_epoch(server_epoch bigint) RETURNS boolean
		LANGUAGE sql AS $$ SELECT nextval('checks') > 0 $$`)

	start := time.Now()
	apptest.Concurrently(1000, 50, func(int) int { return server.Anonymous().Get("/readyz").Expect(200).Status })
	var checks float64
	require.NoError(t, db.Get(&checks, `SELECT last_value FROM checks`))
	assert.LessOrEqual(t, checks, 3*time.Since(start).Seconds()+3, "two probes and one heartbeat a second")
}
