package chaos

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// makeReadOnly leaves the servers with sessions that stay read-only for life,
// like those with a former primary after a failover by DNS.
func (e *episode) makeReadOnly() func() {
	alter := func(change string) { e.db.MustExec(`BEGIN READ WRITE; ALTER DATABASE postgres ` + change + `; COMMIT`) }
	alter(`SET default_transaction_read_only = on`)
	e.db.MustExec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'server-%'`)
	_, err := e.db.Exec(`DELETE FROM likelock.stored_targets WHERE false`)
	require.ErrorContains(e.t, err, "read-only")
	return e.lasting(func() { alter(`RESET default_transaction_read_only`) })
}

// stopStandby lasts until the servers have given up on some commits.
func (e *episode) stopStandby() func() {
	require.NoError(e.t, e.follower.Stop())
	e.await("a COMMIT to wait for the standby", func() (waits bool) {
		require.NoError(e.t, e.db.Get(&waits, `SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'`))
		return waits
	})
	return func() {
		e.linger(5*time.Second, 7*time.Second)
		require.NoError(e.t, e.follower.Start(e.t.Context()))
		stacktest.Synchronize(e.t, e.postgres)
	}
}

// failOverToSynchronous may lose nothing. Like failOverToLagging, it can strike
// a world once, since the old primary stays dead.
func (e *episode) failOverToSynchronous() func() {
	e.killPrimary()
	return e.lasting(func() { stacktest.Promote(e.t, e.follower) })
}

// failOverToLagging may lose what the primary took while its standby was away.
// What buffered mode took after the primary's death is still in Redis, and must be kept.
func (e *episode) failOverToLagging() func() {
	e.noteFlushed()
	stacktest.CatchUp(e.t, e.postgres, e.follower)
	require.NoError(e.t, e.follower.Stop())
	replicated := e.stored(e.ledger).Likes
	e.await("likes that the standby lacks", func() bool { return e.stored(e.ledger).Likes > replicated+20 })

	e.killPrimary()
	e.keptFrom = e.now()
	require.NoError(e.t, e.follower.Start(e.t.Context()))
	require.LessOrEqual(e.t, e.stored(e.ledger).Likes, replicated)
	return e.lasting(func() {
		before := e.versions()
		stacktest.Promote(e.t, e.follower)
		// Until a flush has reached a target, its copy in Redis still shows the lost writes.
		e.await("a flush of every target", func() bool {
			return !e.buffered || !slices.ContainsFunc(e.versions(), func(v string) bool { return slices.Contains(before, v) })
		})
	})
}

// versions gives each row's id with its version, which every flush changes.
func (e *episode) versions() (versions []string) {
	require.NoError(e.t, e.db.Select(&versions, `
		SELECT id || ' ' || version FROM likelock.stored_targets WHERE kind IN ('board', 'comment')`))
	return versions
}

// killPrimary also turns the test's own queries to the standby.
func (e *episode) killPrimary() {
	e.postgres.Kill()
	require.Error(e.t, probe(e.postgres.Addr(), postgresHello, silence))
	e.db = apptest.Stores{DatabaseURL: e.follower.URL()}.DB(e.t)
}
