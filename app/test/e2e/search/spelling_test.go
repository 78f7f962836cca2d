package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
