package stack_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

func open(t *testing.T, server *stack.Postgres) *sql.DB {
	t.Helper()
	db, err := sql.Open("postgres", server.URL())
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func query(t *testing.T, db *sql.DB, statement string) (value string) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), statement).Scan(&value))
	return value
}

func TestPostgresKeepsCommitsThroughACrashAndAStop(t *testing.T) {
	t.Parallel()
	server := stacktest.Postgres(t, "work_mem=7MB")
	db := open(t, server)
	assert.Equal(t, "on", query(t, db, "SHOW fsync"))
	assert.Equal(t, "7MB", query(t, db, "SHOW work_mem"))
	_, err := db.ExecContext(t.Context(), "CREATE TABLE kept AS SELECT 'yes' AS answer")
	require.NoError(t, err)
	require.ErrorContains(t, server.Start(t.Context()), "running already")

	server.Kill()
	require.Error(t, db.PingContext(t.Context()), "an open connection outlived the crash")
	require.NoError(t, server.Start(t.Context()))
	assert.Equal(t, "yes", query(t, open(t, server), "TABLE kept"))

	require.NoError(t, server.Stop())
	require.NoError(t, server.Start(t.Context()))
	assert.Equal(t, "yes", query(t, open(t, server), "TABLE kept"))
}

func TestFrozenPostgresIsSilentOnOpenConnections(t *testing.T) {
	t.Parallel()
	server := stacktest.Postgres(t)
	db := open(t, server)
	require.NoError(t, db.PingContext(t.Context()))

	server.Freeze()
	answered := make(chan error, 1)
	go func() { answered <- db.PingContext(t.Context()) }()
	select {
	case err := <-answered:
		t.Fatalf("a frozen server answered: %v", err)
	case <-time.After(300 * time.Millisecond):
	}
	server.Thaw()
	require.NoError(t, <-answered)
}

func TestRedisKeepsDataThroughAStopButNotThroughACrash(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server, err := stack.StartRedis(ctx, filepath.Join(t.TempDir(), `Jo's "좋아요" folder`))
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	client := stacktest.RedisClient(t, server)

	require.NoError(t, client.Set(ctx, "key", "saved", 0).Err())
	server.Freeze()
	require.NoError(t, server.Stop(), "a frozen server stops cleanly too")
	require.NoError(t, server.Start(ctx))
	require.NoError(t, client.Set(ctx, "key", "lost", 0).Err())
	server.Kill()
	require.NoError(t, server.Start(ctx))
	assert.Equal(t, "saved", client.Get(ctx, "key").Val())
}

func TestASecondServerDoesNotShareAFolder(t *testing.T) {
	t.Parallel()
	first := stacktest.Redis(t)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := stack.StartRedis(ctx, first.Dir())
	require.ErrorContains(t, err, "another server still uses "+first.Dir())
}

func TestAFailedStartQuotesTheServersLog(t *testing.T) {
	t.Parallel()
	_, err := stack.StartRedis(t.Context(), t.TempDir(), "no-such-setting 1")
	require.ErrorContains(t, err, "no-such-setting")
}

func TestAChosenProgramThatIsMissingNamesItsVariable(t *testing.T) {
	t.Setenv("LIKELOCK_POSTGRES_BIN", t.TempDir())
	_, err := stack.StartPostgres(t.Context(), t.TempDir())
	require.ErrorContains(t, err, "LIKELOCK_POSTGRES_BIN must name postgres or its folder")
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestReservedPortsDiffer(t *testing.T) {
	t.Parallel()
	taken := map[int]bool{}
	for range 500 { // by chance alone, some of these would be equal
		number := stacktest.Port(t).Number
		require.False(t, taken[number])
		taken[number] = true
	}
}
