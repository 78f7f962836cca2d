//go:build slow

package search_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestAfterFlushallTheRankingAndTheBlocklistAreBack(t *testing.T) {
	t.Parallel()
	stores, _ := ownRedis(t)
	one, two := apptest.Serve(t, stores, flushNever), apptest.Serve(t, stores, flushNever)
	searchTimes(one.Client, "coffee", 50)
	searchTimes(one.Client, "tea", 2)
	edit(one.Client, "PUT", blocklist, "spam")
	flush(one.Client)

	require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())
	search(two.Client, "coffee")
	search(two.Client, "spam")

	assertEveryRanking(t, one.Client, "coffee=51", "tea=2")
	assert.Equal(t, 51, count(one.Client, "coffee"))
	assert.Zero(t, one.Stop().Status)
	awaitSaved(t, stores.DB(t), 54)
}

func TestAnOlderSnapshotOfRedisDoublesAndRevivesNothing(t *testing.T) {
	t.Parallel()
	stores, redis := ownRedis(t)
	server := apptest.Serve(t, stores, flushNever)
	edit(server.Client, "PUT", blocklist, "tea")
	searchTimes(server.Client, "coffee", 5)
	// The snapshot gets a closed batch as well as the open one.
	apptest.Concurrently(500, 8, func(i int) any { return search(server.Client, fmt.Sprintf("x%03d", i)) })
	searchTimes(server.Client, "secret", 9)
	searchTimes(server.Client, "spam", 9)
	require.NoError(t, stores.Redis(t).Save(t.Context()).Err())
	searchTimes(server.Client, "coffee", 2)
	edit(server.Client, "DELETE", searches, "secret")
	edit(server.Client, "PUT", blocklist, "spam")
	edit(server.Client, "DELETE", blocklist, "tea")

	redis.Kill()
	require.NoError(t, redis.Start(t.Context()))
	apptest.Await(t, http.StatusOK, func() int { return trySearch(server.Client, "just checking").Status })
	search(server.Client, "coffee")
	searchTimes(server.Client, "tea", 3)
	edit(server.Client, "PUT", blocklist, "just checking")

	for range 2 {
		for _, window := range windows {
			assert.Equal(t, []string{"coffee=8", "tea=3", "x000=1"}, top(server.Client, window, 3))
		}
		assert.Equal(t, 8, count(server.Client, "coffee"))
		assert.Zero(t, count(server.Client, "secret"))
		flush(server.Client)
	}
}

func TestUnflushedSearchesOutliveARestartThatRedisSavedFor(t *testing.T) {
	t.Parallel()
	stores, redis := ownRedis(t)
	server := apptest.Serve(t, stores, flushNever)
	searchTimes(server.Client, "coffee", 5)
	require.NoError(t, stores.Redis(t).Save(t.Context()).Err())
	require.Zero(t, apptest.Number(stores.DB(t), `SELECT count(*) FROM likelock.searches`), "the searches were flushed already")

	redis.Kill()
	server.Await("Redis is unreachable")
	trySearch(server.Client, "coffee").Problem(http.StatusServiceUnavailable, "store_unavailable")
	server.Do("PUT", about(blocklist, "coffee"), nil).Problem(http.StatusServiceUnavailable, "store_unavailable")
	require.NoError(t, redis.Start(t.Context()))
	awaitStatus(t, server.Client, http.StatusOK)

	search(server.Client, "coffee")
	assertEveryRanking(t, server.Client, "coffee=6")
	flush(server.Client)
	awaitSaved(t, stores.DB(t), 6)
}

func TestSearchesAreCountedAndRankedWhilePostgresIsDown(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t, "fsync=off")
	stores := apptest.Stores{DatabaseURL: postgres.URL(), RedisURL: stacktest.Redis(t).URL()}
	server := apptest.Serve(t, stores, flushOften)
	searchTimes(server.Client, "coffee", 3)
	assertEveryRanking(t, server.Client, "coffee=3")

	require.NoError(t, postgres.Stop())
	searchTimes(server.Client, "coffee", 4)
	server.Await("flush failed")
	search(server.Client, "tea")
	assertEveryRanking(t, server.Client, "coffee=7", "tea=1")
	server.Do("DELETE", about(searches, "tea"), nil).Problem(http.StatusServiceUnavailable, "store_unavailable")

	require.NoError(t, postgres.Start(t.Context()))
	awaitSaved(t, stores.DB(t), 8)
	assertEveryRanking(t, server.Client, "coffee=7", "tea=1")
}
