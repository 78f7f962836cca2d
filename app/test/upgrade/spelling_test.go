//go:build upgrade

package upgrade

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const blocklist = "/api/v1/searches/blocklist"

// searchEverySpelling makes searches that format 1 counts apart. One has nothing but an invisible mark.
func searchEverySpelling(c apptest.Client) {
	for _, text := range []string{
		"ΟΔΟΣ", "οδος", "ｶﾒﾗ", "カメラ", "Ｃ＋＋", "c++", "❤\ufe0f", "❤", "mother’s day", "mother's day",
		"tea\u200e", "\u202atea", "t\u00adea\u3164", "\u3164", "it’s spam", "it's spam",
	} {
		search(c, text)
	}
}

// assertMerged checks the rankings after n calls of searchEverySpelling, with one spelling of the spam blocked.
func assertMerged(t assert.TestingT, c apptest.Client, n int) {
	want := []item{{Keyword: "tea", Count: 3 * n}}
	for _, keyword := range []string{"c++", "mother's day", "οδος", "❤", "カメラ"} {
		want = append(want, item{Keyword: keyword, Count: 2 * n})
	}
	for _, window := range []string{"1h", "24h", "7d", "all"} {
		assert.Equal(t, want, apptest.ReadAll[item](c, "/api/v1/rankings/searches?window="+window), window)
	}
	assert.Equal(t, 2*n, searchCount(c, url.QueryEscape("it’s spam")))
}

func block(c apptest.Client, method, keyword string) {
	c.Do(method, blocklist+"?keyword="+url.QueryEscape(keyword), nil).Expect(http.StatusNoContent)
}

// startWithSpellings leaves one round of searches in PostgreSQL, and one in Redis alone.
func startWithSpellings(t *testing.T, stores apptest.Stores) *apptest.Server {
	old := format1.binary(t).Serve(t, stores, "--flush-interval=24h")
	searchEverySpelling(old.Client)
	block(old.Client, http.MethodPut, "it’s spam")
	require.Zero(t, old.Stop().Status)
	old.Restart()
	searchEverySpelling(old.Client)
	require.Equal(t, 2, searchCount(old.Client, "tea%E2%80%8E"), "format 1 must count the spellings apart")
	return old
}

func TestStoredAndUnflushedSpellingsAreMerged(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	startWithSpellings(t, stores).Kill()

	current := apptest.Serve(t, stores, "--flush-interval=50ms")
	assert.NotContains(t, string(current.Get("/api/v1/rankings/searches").Expect(http.StatusOK).Body), "spam")
	assert.Equal(t, []item{{Keyword: "it's spam"}}, apptest.ReadAll[item](current.Client, blocklist))
	await(t, func(c *assert.CollectT) { assertMerged(c, current.Client, 2) })
	require.Zero(t, current.Stop().Status)
	require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())
	current.Restart()
	assertMerged(t, current.Client, 2)
	assert.Contains(t, run(t, apptest.Build(t), stores, "export"), "\"keyword\":\"\u3164\",\"count\":2",
		"a keyword that has no present spelling is kept")
}

func TestSpellingsInABackupOfFormat1AreMerged(t *testing.T) {
	t.Parallel()
	stores, empty, current := apptest.NewStores(t), apptest.NewStores(t), apptest.Build(t)
	require.Zero(t, startWithSpellings(t, stores).Stop().Status)
	server := apptest.Serve(t, empty)
	current.Stdin = strings.NewReader(run(t, format1.binary(t), stores, "export"))
	run(t, current, empty, "import", "backup", "-")

	assert.Equal(t, []item{{Keyword: "it's spam"}}, apptest.ReadAll[item](server.Client, blocklist))
	await(t, func(c *assert.CollectT) { assertMerged(c, server.Client, 2) })
}

// Format 2 merged in the background, so its database may have any number of spellings left.
func TestMoreSpellingsThanOneStatementTakesAreMerged(t *testing.T) {
	eachRelease(t, func(t *testing.T, from version) {
		stores := apptest.NewStores(t)
		run(t, from.binary(t), stores, "migrate")
		stores.DB(t).MustExec(`INSERT INTO likelock.searches (keyword, count)
			SELECT 'z' || quote || n, 1 FROM generate_series(1, 3000) n, unnest(ARRAY['''', '’', '‘']) quote`)
		run(t, apptest.Build(t), stores, "migrate")
		backup := run(t, apptest.Build(t), stores, "export")
		assert.Equal(t, 3000, strings.Count(backup, `"type":"search"`))
		assert.Equal(t, 3000, strings.Count(backup, `"count":3`))
	})
}
