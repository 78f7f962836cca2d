//go:build upgrade

package upgrade

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const blocklist = "/api/v1/searches/blocklist"

// searchEverySpelling makes searches that the release counts apart. One has nothing but an invisible mark.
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
	old := apptest.BuildRelease(t).Serve(t, stores, "--flush-interval=24h")
	searchEverySpelling(old.Client)
	block(old.Client, http.MethodPut, "it’s spam")
	require.Zero(t, old.Stop().Status)
	old.Restart()
	searchEverySpelling(old.Client)
	require.Equal(t, 2, searchCount(old.Client, "tea%E2%80%8E"), "the release must count the spellings apart")
	return old
}

func TestTheReleasesSpellingsAreMergedBeforeTheServerIsReady(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	startWithSpellings(t, stores).Kill()

	current := apptest.Serve(t, stores, "--flush-interval=24h")
	assertMerged(t, current.Client, 2)
	require.Zero(t, current.Stop().Status)
	require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())
	current.Restart()
	assertMerged(t, current.Client, 2)
	var total int
	require.NoError(t, stores.DB(t).Get(&total, `SELECT sum(count) FROM likelock.searches`))
	assert.Equal(t, 32, total)
}

func TestSpellingsInTheReleasesBackupAreMerged(t *testing.T) {
	t.Parallel()
	stores, empty, current := apptest.NewStores(t), apptest.NewStores(t), apptest.Build(t)
	require.Zero(t, startWithSpellings(t, stores).Stop().Status)
	server := apptest.Serve(t, empty)
	current.Stdin = strings.NewReader(run(t, apptest.BuildRelease(t), stores, "export"))
	run(t, current, empty, "import", "backup", "-")

	assert.Equal(t, []item{{Keyword: "it's spam"}}, apptest.ReadAll[item](server.Client, blocklist))
	require.EventuallyWithT(t, func(t *assert.CollectT) { assertMerged(t, server.Client, 2) }, apptest.Patience, 50*time.Millisecond)
}

func TestSpellingsAreMergedAgainWhenTheReleaseHasGone(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	old := startWithSpellings(t, stores)
	current := apptest.Serve(t, stores, "--flush-interval=24h", "--search-min-members=2")
	assertMerged(t, current.Client, 2)
	current.Do(http.MethodPut, "/api/v1/searches/blocked-words?word=spam", nil).Problem(http.StatusConflict, "upgrade_in_progress")
	search(current.As("ann"), "it's spam")
	search(current.As("bob"), "it's spam")
	current.Await("do not count towards --search-min-members")
	current.Do(http.MethodDelete, "/api/v1/searches?keyword=it%27s+spam", nil).Expect(http.StatusNoContent)
	for range 4 {
		search(old.Client, "it’s spam")
	}

	searchEverySpelling(old.Client)
	assert.NotContains(t, string(old.Get("/api/v1/rankings/searches?limit=200").Expect(http.StatusOK).Body), "spam")
	// An unblock covers every spelling, or the next merge would undo it.
	block(old.Client, http.MethodPut, "ｶﾒﾗ")
	block(current.Client, http.MethodDelete, "カメラ")
	// This keyword is in no ranking, so only a whole pass finds it.
	stores.DB(t).MustExec(`INSERT INTO likelock.searches VALUES ('ｶﾒﾗ' || $1, 0)`, "\u200e")
	require.Zero(t, old.Stop().Status)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assertMerged(c, current.Client, 3)
		assert.Equal(c, []item{{Keyword: "it's spam"}}, apptest.ReadAll[item](current.Client, blocklist))
	}, apptest.Patience, 50*time.Millisecond)
	var keywords int
	require.NoError(t, stores.DB(t).Get(&keywords, `SELECT count(*) FROM likelock.searches`))
	assert.Equal(t, 8, keywords)
}
