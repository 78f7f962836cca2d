package stacktest

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

// Standby starts a streaming standby of primary for this test. It is asynchronous
// until Synchronize.
func Standby(tb testing.TB, primary *stack.Postgres, settings ...string) *stack.Postgres {
	tb.Helper()
	standby, err := primary.StartStandby(tb.Context(), tb.TempDir(), settings...)
	require.NoError(tb, err)
	tb.Cleanup(standby.Kill)
	return standby
}

// Synchronize makes every COMMIT on primary wait for its standby.
func Synchronize(tb testing.TB, primary *stack.Postgres) {
	tb.Helper()
	Configure(tb, primary, "synchronous_standby_names", "*")
	awaitAnswer(tb, primary, `SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'`, "1")
}

// CatchUp waits until standby has replayed all that primary has committed so far.
func CatchUp(tb testing.TB, primary, standby *stack.Postgres) {
	tb.Helper()
	position := pq.QuoteLiteral(ask(tb, primary, `SELECT pg_current_wal_flush_lsn()`))
	awaitAnswer(tb, standby, `SELECT pg_last_wal_replay_lsn() >= `+position, "true")
}

// PauseReplay keeps standby where it is until resume is called. It still answers reads.
func PauseReplay(tb testing.TB, standby *stack.Postgres) (resume func()) {
	tb.Helper()
	ask(tb, standby, `SELECT pg_wal_replay_pause()`)
	awaitAnswer(tb, standby, `SELECT pg_get_wal_replay_pause_state()`, "paused")
	return func() { ask(tb, standby, `SELECT pg_wal_replay_resume()`) }
}

// Promote makes a standby a primary.
func Promote(tb testing.TB, standby *stack.Postgres) {
	tb.Helper()
	require.Equal(tb, "true", ask(tb, standby, `SELECT pg_promote()`))
}

// Configure changes a setting of a running server, for its open sessions too.
func Configure(tb testing.TB, server *stack.Postgres, name, value string) {
	tb.Helper()
	ask(tb, server, `ALTER SYSTEM SET `+name+` = `+pq.QuoteLiteral(value))
	ask(tb, server, `SELECT pg_reload_conf()`)
	awaitAnswer(tb, server, `SHOW `+name, value)
}

// EitherURL is the URL of first, with second as one more host.
func EitherURL(first, second *stack.Postgres) string {
	return strings.Replace(first.URL(), first.Addr(), first.Addr()+","+second.Addr(), 1) + "&target_session_attrs=read-write"
}

func awaitAnswer(tb testing.TB, server *stack.Postgres, query, answer string) {
	tb.Helper()
	await(tb, query+" to give "+answer, func(context.Context) bool { return ask(tb, server, query) == answer })
}

// ask runs a statement in a new session, and gives its one value, if it has any.
func ask(tb testing.TB, server *stack.Postgres, statement string) (value string) {
	tb.Helper()
	db, err := sql.Open("postgres", server.URL())
	require.NoError(tb, err)
	defer db.Close()
	if err := db.QueryRowContext(tb.Context(), statement).Scan(&value); err != nil {
		require.ErrorIs(tb, err, sql.ErrNoRows, statement)
	}
	return value
}
