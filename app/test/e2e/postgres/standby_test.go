//go:build slow

package postgres

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const waitingForStandby = ` FROM pg_stat_activity WHERE wait_event = 'SyncRep'`

func TestACommitThatTheStandbyDidNotConfirmIs504AndLeavesNoBackend(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "pgbouncer"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			// With this setting, PostgreSQL keeps its warning of a cancelled wait to itself.
			primary := stacktest.Postgres(t, "fsync=off", "client_min_messages=error")
			standby := stacktest.Standby(t, primary, "fsync=off")
			stacktest.Synchronize(t, primary)
			stores := storesAt(t, primary.URL())
			db := stores.DB(t)
			if route == "pgbouncer" {
				stores.DatabaseURL = stacktest.PgBouncer(t, primary.URL())
			}
			server := apptest.Serve(t, stores)
			server.Like(server.Create(board), "ann")
			require.NoError(t, standby.Stop())

			for i := range 2 {
				server.Do("PUT", apptest.Board(fmt.Sprint("new-", i)).Path(""), nil).Problem(504, "outcome_unknown")
				like(server, "bob").Problem(504, "outcome_unknown") // The repeat changes nothing, and must still wait.
			}
			server.Get("/readyz").Problem(503, "store_unavailable")
			apptest.Until(t, "the abandoned backends to end", func() (none bool) {
				assert.NoError(t, db.Get(&none, `SELECT count(*) = 0`+waitingForStandby+` AND query_start < now() - interval '5s'`))
				return none
			})

			// An operator may cancel the wait before the server does.
			reply := make(chan apptest.Reply, 1)
			go func() { reply <- like(server, "eve") }()
			apptest.Until(t, "the reply", func() bool {
				db.MustExec(`SELECT pg_cancel_backend(pid)` + waitingForStandby)
				return len(reply) > 0
			})
			(<-reply).Problem(504, "outcome_unknown")

			require.NoError(t, standby.Start(t.Context()))
			awaitLike(t, server, "eve")
			awaitReadiness(t, server, 200)
			assert.Equal(t, 3, server.Read(board).LikeCount)
		})
	}
}

func TestReadsAndWritesLeaveAPrimaryThatWasMadeReadOnly(t *testing.T) {
	t.Parallel()
	primary := stacktest.Postgres(t, "fsync=off")
	standby := stacktest.Standby(t, primary, "fsync=off")
	server := apptest.Serve(t, storesAt(t, stacktest.EitherURL(standby, primary)))
	server.Like(server.Create(board), "ann")
	assert.Equal(t, 1, server.Read(board).LikeCount)

	stacktest.Configure(t, primary, "default_transaction_read_only", "on")
	stacktest.CatchUp(t, primary, standby)
	stacktest.Promote(t, standby)
	awaitLike(t, server, "bob")
	assert.Equal(t, 2, server.Read(board).LikeCount, "the old primary still answers reads, with 1")
}

func TestAPrimaryThatFallsSilentIsPassedOver(t *testing.T) {
	t.Parallel()
	primary := stacktest.Postgres(t, "fsync=off")
	standby := stacktest.Standby(t, primary, "fsync=off")
	stores := storesAt(t, stacktest.EitherURL(primary, standby))
	server := apptest.Serve(t, stores)
	server.Like(server.Create(board), "ann")
	assert.Equal(t, 1, server.Read(board).LikeCount)

	stacktest.CatchUp(t, primary, standby)
	primary.Freeze()
	stacktest.Promote(t, standby)
	awaitLike(t, server, "bob")
	late := apptest.Serve(t, stores)

	// The old primary wakes up, and takes writes as if nothing had happened.
	primary.Thaw()
	apptest.Concurrently(40, 20, func(i int) bool { return []*apptest.Server{server, late}[i%2].Like(board, fmt.Sprint(i)).Changed })
	assert.Equal(t, 42, server.Read(board).LikeCount)
	assert.Equal(t, 42, late.Read(board).LikeCount)
}
