package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestWithAWindowOneMembersFiveHundredSearchesCountOnce(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := []*apptest.Server{apptest.Serve(t, stores, "--search-window=1h"), apptest.Serve(t, stores, "--search-window=1h")}
	counted := map[bool]int{}
	for _, reply := range apptest.Concurrently(500, 20, func(i int) keywordReply {
		return search(servers[i%2].As("ann"), []string{"coffee", "COFFEE", " Coffee"}[i%3])
	}) {
		counted[reply.Counted]++
	}
	assert.Equal(t, map[bool]int{true: 1, false: 499}, counted)
	assert.Equal(t, 1, count(servers[0].Client, "coffee"))

	assert.True(t, search(servers[0].As("ann"), "tea").Counted, "another keyword")
	assert.True(t, search(servers[1].As("bob"), "coffee").Counted, "another member")
	assert.True(t, search(servers[1].Client, "coffee").Counted, "the backend, with no member")
}

func TestAViewWindowCountsAMemberOnceOverAllServers(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			stores, flags := apptest.NewStores(t), []string{"--view-window=1h", "--view-mode=" + mode}
			servers := []*apptest.Server{apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)}
			ann, board := servers[0].As("ann"), apptest.Board("1")
			ann.Do("POST", board.Path("/views"), nil).Problem(404, "board_not_found") // and uses up no window
			servers[0].Create(board)

			counted := map[bool]int{}
			for _, reply := range apptest.Concurrently(50, 10, func(i int) apptest.Counts { return servers[i%2].As("ann").View(board) }) {
				counted[reply.Counted]++
			}
			assert.Equal(t, map[bool]int{true: 1, false: 49}, counted)
			assert.Equal(t, apptest.Counts{ID: "1", ViewCount: 1}, ann.View(board))

			servers[1].Do("DELETE", "/api/v1/members/ann", nil).Expect(204)
			assert.True(t, ann.View(board).Counted, "an erased member has no window")
		})
	}
}

func TestAViewThatTimedOutUsesUpNoWindow(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--view-window=1h", "--lock-wait=500ms")
	board, holder := server.Create(apptest.Board("1")), stores.DB(t).MustBegin()
	holder.MustExec(`SELECT FROM likelock.stored_targets FOR UPDATE`)
	server.As("ann").Do("POST", board.Path("/views"), nil).Problem(503, "lock_timeout")
	require.NoError(t, holder.Commit())
	assert.Equal(t, apptest.Counts{ID: "1", ViewCount: 1, Counted: true}, server.As("ann").View(board))
}

func TestAWindowEndsAndLeavesNothingInRedis(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	ann, redis := apptest.Serve(t, stores, "--search-window=200ms").As("ann"), stores.Redis(t)
	assert.True(t, search(ann, "coffee").Counted)
	apptest.Await(t, true, func() bool { return search(ann, "coffee").Counted })
	assert.Equal(t, 2, count(ann, "coffee"))
	windowKeys := func() int { return len(redis.Keys(t.Context(), "*:visits:*").Val()) }
	apptest.Await(t, true, func() bool { return search(ann, "tea").Counted && windowKeys() > 0 }) // the pattern finds an open window
	apptest.Await(t, 0, windowKeys)
}

func TestCallersWithoutTheKeyAreHeldToAWindowThatIsOff(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--public=views,searches")
	board := server.Create(apptest.Board("1"))
	for _, first := range []bool{true, false} {
		assert.Equal(t, first, server.Anonymous().View(board).Counted)
		assert.Equal(t, first, search(server.Anonymous(), "coffee").Counted)
		assert.True(t, server.As("ann").View(board).Counted, "the backend is not")
	}
}
