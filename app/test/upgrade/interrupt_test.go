//go:build upgrade

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// stall makes the statements that create the named object sleep, until the result is called.
func (s site) stall(object string) (resume func()) {
	s.exec(`
		CREATE TABLE IF NOT EXISTS public.stalls (name text);
		GRANT SELECT ON public.stalls TO PUBLIC;
		INSERT INTO public.stalls VALUES ('` + object + `');
		CREATE OR REPLACE FUNCTION public.stall() RETURNS event_trigger LANGUAGE plpgsql AS $$
		BEGIN
			WHILE EXISTS (SELECT FROM pg_event_trigger_ddl_commands() JOIN public.stalls ON name = object_identity) LOOP
				PERFORM pg_sleep(0.02);
			END LOOP;
		END $$;
		DROP EVENT TRIGGER IF EXISTS stall;
		CREATE EVENT TRIGGER stall ON ddl_command_end EXECUTE FUNCTION public.stall()`)
	return func() { s.exec(`DELETE FROM public.stalls`) }
}

// awaitSession waits until the database has a session for which condition holds, or none.
func (s site) awaitSession(t *testing.T, exists bool, condition string) {
	t.Helper()
	await(t, func(c *assert.CollectT) {
		var found bool
		assert.NoError(c, s.db.Get(&found,
			`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND `+condition+`)`))
		assert.Equal(c, exists, found, condition)
	})
}

func startMigration(t *testing.T, stores apptest.Stores) *apptest.Process {
	current := apptest.Build(t)
	current.Env = stores.Env()
	return current.Start(t, "migrate")
}

func TestAKilledUpgradeLeavesTheOldFormatWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		s := newSite(t, from)
		schema, rows := readSchema(t, s.Stores), readRows(t, s.Stores)
		// These come just after the claim, after the copy, and after the old tables have been dropped.
		for _, object := range []string{"likelock.stored_targets", "likelock.stored_reactions_by_member", "likelock.feed_lock()"} {
			resume := s.stall(object)
			migration := startMigration(t, s.Stores)
			s.awaitSession(t, true, `wait_event = 'PgSleep'`)
			migration.Kill()
			s.awaitSession(t, false, `backend_xid IS NOT NULL AND backend_type = 'client backend'`)
			resume()
			assert.Equal(t, schema, readSchema(t, s.Stores), object)
			assert.Equal(t, rows, readRows(t, s.Stores), object)
		}

		old := from.binary(t).Serve(t, s.Stores)
		assert.Equal(t, 3, old.Like(board, "cy").LikeCount)
		require.Zero(t, old.Stop().Status)
		assert.Equal(t, 4, apptest.Serve(t, s.Stores).Like(board, "di").LikeCount)
	})
}

func TestASiteReadsThroughoutTheUpgrade(t *testing.T) {
	t.Parallel()
	s := newSite(t, format2)
	const likes = `SELECT count(*) FROM likelock.board_likes JOIN likelock.boards ON id = board_id`
	resume := s.stall("likelock.stored_reactions_by_member")
	migration := startMigration(t, s.Stores)
	s.awaitSession(t, true, `wait_event = 'PgSleep'`)
	assert.Equal(t, "2", value(t, s.db, likes), "during the copy")

	// A long reader, as pg_dump is, holds up the last step. Other readers go on between its tries.
	long := s.db.MustBegin()
	defer func() { _ = long.Rollback() }() // It is committed unless the test has failed.
	long.MustExec(likes)
	resume()
	migration.Await("waiting for another transaction")
	assert.Equal(t, "2", value(t, s.db, likes), "beside a long reader")

	// This reader asks when the tables are gone and the views are still empty.
	resume = s.stall("likelock.feed_lock()")
	require.NoError(t, long.Commit())
	s.awaitSession(t, true, `wait_event = 'PgSleep'`)
	var count int
	read := make(chan error)
	go func() { read <- s.db.Get(&count, likes) }()
	s.awaitSession(t, true, `wait_event = 'relation'`)
	resume()
	require.NoError(t, <-read)
	assert.Equal(t, 2, count)
	assert.Zero(t, migration.Wait().Status)
}

func TestARolesTimeoutsCancelNoStep(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		s := newSite(t, from)
		s.exec(`
			ALTER ROLE {owner} SET statement_timeout = '1s';
			ALTER ROLE {owner} SET idle_in_transaction_session_timeout = '1s'`)
		resume := s.stall("likelock.stored_reactions_by_member")
		migration := startMigration(t, s.as("{owner}"))
		s.awaitSession(t, true, `wait_event = 'PgSleep' AND query_start < now() - interval '1.5 s'`)
		migration.Await(`step=\d+/\d+ to="index the reactions by member"`)

		migration.Freeze()
		resume()
		s.awaitSession(t, true, `state = 'idle in transaction' AND state_change < now() - interval '1.5 s'`)
		migration.Thaw()
		assert.Zero(t, migration.Wait().Status)
		assert.Equal(t, "2", value(t, s.db, `SELECT reltuples FROM pg_class WHERE relname = 'stored_targets'`), "it is analyzed")
	})
}
