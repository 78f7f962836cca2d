//go:build slow

package search_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/service/model"
)

func TestEightThousandSearchesOverTwoServersCountEightThousand(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := []*apptest.Server{apptest.Serve(t, stores, "--flush-interval=50ms"), apptest.Serve(t, stores, "--flush-interval=50ms")}

	apptest.Concurrently(8000, 32, func(i int) bool {
		return assert.True(t, search(servers[i%2].Client, "coffee").Counted)
	})

	assert.Equal(t, 8000, count(servers[0].Client, "coffee"))
	assertEveryRanking(t, servers[1].Client, "coffee=8000")
	awaitSaved(t, stores.DB(t), 8000)
}

func TestEndlessKeywordsCostRedisABoundedAmountAndStayExact(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, client := apptest.Serve(t, stores, flushNever), stores.Redis(t)
	_, redis := openStores(t, stores)
	const keywords = model.MaxSearchBacklog / 10 // enough for a flush before its time
	last := fmt.Sprintf("k%05d", keywords-1)

	apptest.Concurrently(keywords, 4, func(i int) bool {
		return assert.NoError(t, redis.Count(t.Context(), fmt.Sprintf("k%05d", i)))
	})
	apptest.Await(t, int64(0), func() int64 {
		return client.Exists(t.Context(), searchKeys+"queue", searchKeys+"open", searchKeys+"unflushed").Val()
	})

	for _, window := range windows {
		assert.EqualValues(t, model.SearchRankingSize, client.ZCard(t.Context(), searchKeys+"ranking:"+window).Val())
	}
	assert.Equal(t, []string{"k00000=1", "k00001=1"}, top(server.Client, "24h", 2))

	// A keyword that Redis has let go of is back at once if its new searches are enough, and whole after a flush.
	searchTimes(server.Client, last, 2)
	assert.Equal(t, 3, count(server.Client, last))
	assert.Contains(t, top(server.Client, "24h", 1)[0], last)
	flush(server.Client)
	assert.Equal(t, []string{last + "=3", "k00000=1"}, top(server.Client, "24h", 2))
}
