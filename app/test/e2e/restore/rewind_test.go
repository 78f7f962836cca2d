//go:build slow

package restore_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestWhatWaitsInRedisIsKeptWhenPostgreSQLGoesBack(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, buffered...)
	board := server.Create(apptest.Board("15"))
	add(server, board, 0, 10)
	flush(t, stores, server)
	restore := backUp(t, stores)
	add(server, board, 10, 11)
	flush(t, stores, server)
	add(server, board, 11, 211)

	restore()
	flush(t, stores, server)
	assert.Equal(t, [3]int{210, 210, 210}, stored(stores.DB(t), board))
	assert.Equal(t, [2]int{210, 210}, served(server, board))
	apptest.Await(t, map[string]int{"coffee": 210}, func() map[string]int { return ranking(server) })
}

func TestServersAgreeWithARestoredDatabaseThoughNothingIsPending(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, buffered...)
	board := server.Create(apptest.Board("15"))
	add(server, board, 0, 3)
	flush(t, stores, server)
	restore := backUp(t, stores)
	add(server, board, 3, 5)
	later := server.Create(apptest.Board("later"))
	server.Like(later, "ann")
	search(server, "tea")
	server.Do("PUT", "/api/v1/searches/blocklist?keyword=coffee", nil).Expect(http.StatusNoContent)
	flush(t, stores, server)
	assert.Equal(t, map[string]int{"tea": 1}, ranking(server))

	restore()
	apptest.Await(t, [2]int{3, 3}, func() [2]int { return served(server, board) })
	apptest.Await(t, http.StatusNotFound, func() int { return server.Get(later.Path("")).Status })
	apptest.Await(t, map[string]int{"coffee": 3}, func() map[string]int { return ranking(server) })
	assert.True(t, server.Like(board, "m4").Changed)

	server.Await(`level=ERROR msg="PostgreSQL has gone back in time.*first=board:15`)
	server.Await(`level=ERROR msg="PostgreSQL lacks searches that were flushed`)
	assert.Contains(t, metrics(t, server), `likelock_postgres_rewinds_total{data="targets"} 2`)
	assert.Contains(t, metrics(t, server), `likelock_postgres_rewinds_total{data="searches"} 1`)
}

func TestWhatWaitsInRedisIsKeptWhenTheModeGoesBackToo(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"buffered": buffered, "durable": buffered[2:]} {
		t.Run("started again as "+name, func(t *testing.T) {
			t.Parallel()
			stores := apptest.NewStores(t)
			server := apptest.Serve(t, stores)
			board := server.Create(apptest.Board("15"))
			add(server, board, 0, 3)
			server.Stop()
			restore := backUp(t, stores)
			server = apptest.Serve(t, stores, buffered...)
			add(server, board, 3, 4)
			flush(t, stores, server)
			add(server, board, 4, 9)

			restore()
			assert.Equal(t, 1, server.Wait().Status)
			server = apptest.Serve(t, stores, flags...)
			flush(t, stores, server)
			assert.Equal(t, [3]int{8, 8, 8}, stored(stores.DB(t), board))
			assert.Equal(t, [2]int{8, 8}, served(server, board))
			assert.Contains(t, metrics(t, server), `likelock_postgres_rewinds_total{data="mode"} 1`)
		})
	}
}

func TestADurableServerNoticesARewindAndReadsItsBansAgain(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, buffered[3:]...)
	ban := func(method, member string) {
		server.Do(method, "/api/v1/members/"+member+"/ban", nil).Expect(http.StatusNoContent)
	}
	searchAs := func(member string) int {
		return server.As(member).Do("POST", "/api/v1/searches", map[string]string{"keyword": "tea"}).Status
	}
	ban("PUT", "ann")
	restore := backUp(t, stores)
	// The number of bans stays the same, so it does not give the rewind away.
	ban("DELETE", "ann")
	ban("PUT", "bob")
	db := stores.DB(t)
	apptest.Await(t, true, func() (beaten bool) {
		assert.NoError(t, db.Get(&beaten, `SELECT (SELECT seen_at FROM likelock.servers) > (SELECT seen_at FROM backup.servers)`))
		return beaten
	})
	assert.Contains(t, metrics(t, server), `likelock_postgres_rewinds_total{data="database"} 0`)

	restore()
	server.Await(`level=ERROR msg="PostgreSQL has gone back in time`)
	apptest.Await(t, [2]int{403, 200}, func() [2]int { return [2]int{searchAs("ann"), searchAs("bob")} })
	assert.Contains(t, metrics(t, server), `likelock_postgres_rewinds_total{data="database"} 1`)
}
