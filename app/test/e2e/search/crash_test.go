//go:build slow

package search_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// openStores connects as a server does, so that a test can be a flusher that stops where it likes.
func openStores(t *testing.T, stores apptest.Stores) (*postgres.Searches, *redisstore.Searches) {
	t.Helper()
	db, err := pg.Open(t.Context(), stores.DatabaseURL, time.Minute)
	require.NoError(t, err)
	t.Cleanup(db.Close)
	redis, err := redisx.Open(stores.RedisURL, "likelock")
	require.NoError(t, err)
	t.Cleanup(func() { _ = redis.Close() })
	return postgres.NewSearches(db), redisstore.NewSearches(redis)
}

// flushSteps are the steps of one flush, in order.
func flushSteps(t *testing.T, db *postgres.Searches, redis *redisstore.Searches) []func() error {
	var (
		log    redisstore.SearchLog
		totals []model.SearchTotals
	)
	return []func() error{
		func() (err error) { log, err = redis.Seal(t.Context()); return err },
		func() error { return db.Save(t.Context(), log.Head) },
		func() (err error) { totals, err = db.Totals(t.Context(), log.Head.Keywords, log.Now); return err },
		func() error { _, err := redis.Acknowledge(t.Context(), log, totals); return err },
	}
}

func TestAFlushThatStopsAtAnyStepAndWakesLateLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for stop, step := range []string{"sealed", "saved", "totals read", "acknowledged"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			stores := apptest.NewStores(t)
			server := apptest.Serve(t, stores, flushNever)
			db, redis := openStores(t, stores)
			steps := flushSteps(t, db, redis)
			searchTimes(server.Client, "coffee", 3)
			searchTimes(server.Client, "secret", 1)
			assertEveryRanking(t, server.Client, "coffee=3", "secret=1")

			for _, do := range steps[:stop+1] {
				require.NoError(t, do())
				search(server.Client, "tea")
			}
			search(server.Client, "coffee")
			assert.Equal(t, 4, count(server.Client, "coffee"))
			edit(server.Client, "DELETE", searches, "secret")
			awaitSaved(t, stores.DB(t), 4+stop+1)

			searchTimes(server.Client, "coffee", 2)
			for _, do := range steps[stop+1:] {
				require.NoError(t, do())
			}
			assert.Equal(t, 6, count(server.Client, "coffee"))
			assert.Len(t, top(server.Client, "all", 10), 2)
			assert.Equal(t, []string{"coffee=6"}, top(server.Client, "1h", 1))
			flush(server.Client)
			awaitSaved(t, stores.DB(t), 6+stop+1)
		})
	}
}

func TestTheSearchesOfAServerKilledInMidFlushAreSavedByTheNext(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores, flushOften), stores.DB(t)
	obstacle := db.MustBegin()
	obstacle.MustExec(`LOCK likelock.searches IN SHARE MODE`)
	searchTimes(server.Client, "coffee", 5)
	apptest.Await(t, true, func() bool {
		return apptest.Number(db, `
			SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
			WHERE NOT granted AND relation = 'likelock.searches'::regclass AND datname = current_database()`) > 0
	})

	server.Kill()
	require.NoError(t, obstacle.Rollback())
	next := apptest.Serve(t, stores, flushOften)

	awaitSaved(t, db, 5)
	assertEveryRanking(t, next.Client, "coffee=5")
}
