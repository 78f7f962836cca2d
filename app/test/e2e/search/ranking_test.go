package search_test

import (
	"net/http"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

const (
	searchKeys  = "likelock:{searches}:"
	newRevision = `UPDATE likelock.search_revision SET revision = DEFAULT`
)

// age moves the saved searches into the past, and leaves Redis as the clock would: built for another grain.
func age(t *testing.T, stores apptest.Stores, db *sqlx.DB, by string) {
	t.Helper()
	db.MustExec(`
		WITH old AS (DELETE FROM likelock.search_buckets RETURNING *)
		INSERT INTO likelock.search_buckets SELECT keyword, minutes, starts_at - $1::interval, count FROM old`, by)
	for _, window := range windows {
		require.NoError(t, stores.Redis(t).HSet(t.Context(), searchKeys+"built", window, "the grain before").Err())
	}
}

func TestSearchesRollOutOfEachWindowAndTheirBucketsArePruned(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores, flushNever), stores.DB(t)
	searchTimes(server.Client, "old", 2)
	flush(server.Client)
	search(server.Client, "new")
	held, gone := []string{"old=2", "new=1"}, []string{"new=1"}

	for _, step := range []struct {
		by             string
		left, inTables int // windows that "old" has left, and its searches in buckets
	}{{"62 minutes", 1, 2}, {"24 hours", 2, 2}, {"6 days", 3, 0}} {
		age(t, stores, db, step.by)
		apptest.Await(t, gone, func() []string { return top(server.Client, windows[step.left-1], 10) })
		assert.Equal(t, held, top(server.Client, windows[step.left], 10))
		apptest.Await(t, step.inTables, func() int { return apptest.Number(db, `SELECT coalesce(sum(count), 0) FROM likelock.search_buckets`) })
	}
	assert.Equal(t, 2, count(server.Client, "old"))
}

func TestAWindowHoldsASearchForItsWholeLength(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)

	stores.DB(t).MustExec(`
		INSERT INTO likelock.search_buckets VALUES
			('a', 1, date_trunc('minute', now() - interval '57 minutes'), 3),
			('b', 60, date_trunc('hour', now() - interval '23:57', 'UTC'), 2),
			('c', 60, date_trunc('hour', now() - interval '167:57', 'UTC'), 1);` + newRevision)

	apptest.Await(t, []string{"b=2", "c=1"}, func() []string { return top(server.Client, "7d", 10) })
	assert.Equal(t, []string{"b=2"}, top(server.Client, "24h", 10))
	assert.Equal(t, []string{"a=3"}, top(server.Client, "1h", 10))
}

func TestAFullBacklogRefusesNewKeywordsAndUsesUpNoWindow(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, client := apptest.Serve(t, stores, flushNever, "--search-window=1h"), stores.Redis(t)
	obstacle := stores.DB(t).MustBegin()
	obstacle.MustExec(`LOCK likelock.searches IN SHARE MODE`)
	search(server.Client, "coffee")
	require.NoError(t, client.HIncrBy(t.Context(), searchKeys+"state", "backlog", model.MaxSearchBacklog-1).Err())

	problem := trySearch(server.As("ann"), "tea").Problem(http.StatusServiceUnavailable, "overloaded")
	assert.Contains(t, problem.Detail, "100000 keywords")

	require.NoError(t, obstacle.Rollback())
	flush(server.Client)
	assert.True(t, search(server.As("ann"), "tea").Counted)
	assertEveryRanking(t, server.Client, "coffee=1", "tea=1")
}

func TestAFullBlocklistRefusesOnlyNewKeywords(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	assertEveryRanking(t, server.Client)
	stores.DB(t).MustExec(`INSERT INTO likelock.search_blocklist SELECT generate_series(1, $1::int)`, postgres.MaxBlocklist)

	problem := server.Do("PUT", about(blocklist, "spam"), nil).Problem(http.StatusBadRequest, "invalid_request")

	assert.Contains(t, problem.Detail, "at most 50000")
	edit(server.Client, "PUT", blocklist, "7")
}
