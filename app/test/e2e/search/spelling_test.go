package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestNoSpellingSlipsPastTheBlocklist(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	for _, pair := range [][2]string{{"ΟΔΟΣ", "οδος"}, {"ｶﾒﾗ", "カメラ"}, {"Ｃ＋＋", "c++"}, {"❤\ufe0f", "❤"}, {"it’s", "it's"}, {"\u202asp\u00adam\u3164", "spam"}} {
		edit(server.Client, "PUT", blocklist, pair[1])
		assert.Equal(t, pair[1], search(server.Client, pair[0]).Keyword)
		assert.Equal(t, 1, count(server.Client, pair[1]))
	}
	assertEveryRanking(t, server.Client)
}

func TestALargeStoreIsMergedInTheBackgroundByAnyNumberOfServers(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	require.Zero(t, stores.Command(t, "migrate").Status)
	db := stores.DB(t)
	db.MustExec(`
		INSERT INTO likelock.searches SELECT 'k' || n, 1 FROM generate_series(1, 70000) n;
		INSERT INTO likelock.searches SELECT 'z' || quote || n, 1 FROM generate_series(1, 600) n, unnest(ARRAY['''', '’', '‘']) quote;
		INSERT INTO likelock.searches VALUES ('ｶﾒﾗ', 9), ('カメラ', 8);
		INSERT INTO likelock.search_blocklist VALUES ('ｶﾒﾗ')`)
	one, two := apptest.Serve(t, stores), apptest.Serve(t, stores)
	assert.Equal(t, 17, count(two.Client, "カメラ"), "what is blocked is merged first")
	assert.NotContains(t, top(one.Client, "all", 1)[0], "カメラ")

	await(t, 600, func() int {
		return number(db, `SELECT count(*) FROM likelock.searches WHERE keyword LIKE 'z''%' AND count = 3`)
	})
	assert.Equal(t, 70000+1800+17, number(db, `SELECT sum(count) FROM likelock.searches`))
	await(t, []string{"z'1=3"}, func() []string { return top(two.Client, "all", 1) })
	await(t, []keywordReply{{Keyword: "カメラ"}}, func() []keywordReply { return apptest.ReadAll[keywordReply](one.Client, blocklist) })
}
