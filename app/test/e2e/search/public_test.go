package search_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const (
	blockedWords = searches + "/blocked-words"
	noFloor      = "set --search-min-members"
	floorOff     = "--search-min-members=1"
	allDigests   = `SELECT count(*) FROM likelock.search_member_digests`
)

func blockWord(c apptest.Client, method, word string) {
	c.Do(method, blockedWords+"?word="+url.QueryEscape(word), nil).Expect(http.StatusNoContent)
}

func suggest(c apptest.Client, window, prefix string, limit int) []string {
	return top(c, window+"&prefix="+url.QueryEscape(prefix), limit)
}

func withFloor(members int) []string {
	return []string{fmt.Sprint("--search-min-members=", members), "--public=reads,searches", "--trusted-proxy=127.0.0.1", "--jwt-secret=" + apptest.JWTSecret}
}

// awaitSearchers waits until PostgreSQL has learnt who made the searches so far.
func awaitSearchers(t *testing.T, stores apptest.Stores) {
	t.Helper()
	redis := stores.Redis(t)
	apptest.Await(t, 0, func() int64 { return redis.ZCard(t.Context(), "likelock:{searches}:searchers").Val() })
}

func TestThePublicSeesAKeywordOnceEnoughMembersHaveSearchedForIt(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, db := apptest.Serve(t, stores, withFloor(3)...), stores.DB(t)
	public, bob := server.Anonymous(), server.Bearer(apptest.Token(t, "bob", time.Hour))

	searchTimes(server.As("ann"), "12 elm street", 5)
	searchTimes(server.Client, "tea", 3)
	searchTimes(server.As("ann"), "tea", 2)
	search(bob, "Tea")
	awaitSearchers(t, stores)
	assertEveryRanking(t, server.Client, "tea=6", "12 elm street=5")
	assertEveryRanking(t, public)
	assertEveryRanking(t, bob)
	assert.Empty(t, suggest(public, "all", "12", 10))
	assert.Equal(t, 3, apptest.Number(db, allDigests))

	search(public.With("X-Forwarded-For", "192.0.2.1"), "tea")
	search(server.As("di"), "tea")
	awaitSearchers(t, stores)
	assertEveryRanking(t, public, "tea=8")
	assert.Equal(t, []string{"tea=8"}, suggest(bob, "1h", "T", 10))
	assert.Equal(t, 1, apptest.Number(db, allDigests), "nothing says who searched for tea")

	// The same members cannot lift a keyword over a floor that was raised.
	assert.NotContains(t, server.Stop().Stderr, noFloor)
	server = apptest.Serve(t, stores, withFloor(4)...)
	search(server.As("ann"), "tea")
	awaitSearchers(t, stores)
	assertEveryRanking(t, server.Anonymous())
	for _, member := range []string{"bob", "cy", "di"} {
		search(server.As(member), "tea")
	}
	awaitSearchers(t, stores)
	assertEveryRanking(t, server.Anonymous(), "tea=12")

	edit(server.Client, "DELETE", searches, "tea")
	edit(server.Client, "DELETE", searches, "12 elm street")
	assert.Zero(t, apptest.Number(db, allDigests))
	search(server.As("ann"), "tea")
	assertEveryRanking(t, server.Anonymous())
}

func TestAnErasureAndABackupKeepNothingOfWhoSearched(t *testing.T) {
	t.Parallel()
	stores, restored := apptest.NewStores(t), apptest.NewEmptyStores(t)
	server, db := apptest.Serve(t, stores, withFloor(3)...), stores.DB(t)
	for keyword, members := range map[string]string{"tea": "ann bob cy", "rare": "ann bob", "green spam": "ann bob cy"} {
		for member := range strings.FieldsSeq(members) {
			search(server.As(member), keyword)
		}
	}
	blockWord(server.Client, "PUT", "spam")
	awaitSearchers(t, stores)
	search(server.As("ann"), "not saved yet")
	server.Do("DELETE", "/api/v1/members/ann", nil).Expect(http.StatusNoContent)
	awaitSearchers(t, stores)
	assert.Equal(t, 1, apptest.Number(db, allDigests))
	search(server.As("cy"), "rare")
	awaitSearchers(t, stores)
	assertEveryRanking(t, server.Anonymous(), "tea=3")

	var digest string
	require.NoError(t, db.Get(&digest, `SELECT min(digest) FROM likelock.search_member_digests`))
	flush(server.Client)
	backup := stores.Command(t, "export").Stdout
	assert.NotContains(t, backup, digest)
	restore := apptest.Build(t)
	restore.Env, restore.Stdin = restored.Env(), strings.NewReader(backup)
	require.Zero(t, restore.Start(t, "import", "backup", "-").Wait().Status)
	assertEveryRanking(t, apptest.Serve(t, restored, withFloor(3)...).Anonymous(), "tea=3")
}

func TestWithNoFloorNothingIsKeptAndThePublicCannotListByPrefix(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--public=reads", floorOff)
	search(server.As("ann"), "tea")
	assertEveryRanking(t, server.Anonymous(), "tea=1")
	assert.Contains(t, server.Anonymous().Get(rankings+"?prefix=t").Problem(403, "forbidden").Detail, "--search-min-members")
	assert.Equal(t, []string{"tea=1"}, suggest(server.Anonymous(), "all", "", 10))
	assert.Zero(t, stores.Redis(t).Exists(t.Context(), "likelock:{searches}:searchers").Val())
	assert.Contains(t, server.Stop().Stderr, noFloor)
	assert.Zero(t, apptest.Number(stores.DB(t), allDigests))

	assert.Contains(t, apptest.Serve(t, stores, floorOff, "--jwt-secret="+apptest.JWTSecret).Stderr(), noFloor)
	assert.NotContains(t, apptest.Serve(t, stores, floorOff, "--public=searches").Stderr(), noFloor)
}

func TestABlockedWordHidesItsPhrasesOnEveryServerAtOnce(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	one, two := apptest.Serve(t, stores), apptest.Serve(t, stores)
	searchTimes(one.Client, "cheap spam!", 2)
	search(one.Client, "spammer")
	assertEveryRanking(t, two.Client, "cheap spam!=2", "spammer=1")

	blockWord(one.Client, "PUT", "ＳＰＡＭ")
	blockWord(one.Client, "PUT", "scam")
	search(two.Client, "sp\u00adam now")
	assertEveryRanking(t, two.Client, "spammer=1")
	assert.Equal(t, []string{"spammer=1"}, top(two.Client, "all", 1))
	assert.Equal(t, []string{"spammer=1"}, suggest(two.Client, "all", "spam", 10))
	assert.Equal(t, []map[string]string{{"word": "scam"}, {"word": "spam"}}, apptest.ReadAll[map[string]string](two.Client, blockedWords+"?limit=1"))

	flush(one.Client)
	require.NoError(t, stores.Redis(t).FlushAll(t.Context()).Err())
	assertEveryRanking(t, two.Client, "spammer=1")
	blockWord(two.Client, "DELETE", "spam")
	assertEveryRanking(t, one.Client, "cheap spam!=2", "spam now=1", "spammer=1")

	assert.Contains(t, one.Do("PUT", blockedWords, nil).Problem(400, "invalid_request").Detail, "the word is missing")
	assert.Contains(t, one.Do("PUT", blockedWords+"?keyword=spam", nil).Problem(400, "invalid_request").Detail, `"keyword"`)
}

func TestAPrefixIsReadAsItIsTyped(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), flushNever)
	for _, keyword := range []string{"new york", "newton", "newton", "50%", "500", "οδος", "οδοστρωμα", "οδοντας"} {
		search(server.Client, keyword)
	}
	for prefix, want := range map[string][]string{
		" ＮＥＷ": {"newton=2", "new york=1"}, "new ": {"new york=1"}, "50%": {"50%=1"}, "_": {}, "ΟΔΟΣ": {"οδος=1", "οδοστρωμα=1"},
	} {
		assert.Equal(t, want, suggest(server.Client, "24h", prefix, 10), prefix)
	}
	assert.Equal(t, []string{"newton=2"}, suggest(server.Client, "24h", "n", 1))
	for _, query := range []string{"%00", "%ff", strings.Repeat("a", 101), "a&prefix=b"} {
		assert.Contains(t, server.Get(rankings+"?prefix="+query).Problem(400, "invalid_request").Detail, "prefix")
	}
}

func TestKeywordsBelowWhatRedisKeepsAreFoundWhenThoseAboveAreLeftOut(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	require.Zero(t, stores.Command(t, "migrate").Status)
	stores.DB(t).MustExec(`
		INSERT INTO likelock.searches SELECT 'spam ' || n, 9 FROM generate_series(1, 2100) n;
		INSERT INTO likelock.searches VALUES ('tea', 3), ('teak', 2), ('team', 4), ('οδος', 1), ('οδοστρωμα', 1), ('οδοτ', 1);
		INSERT INTO likelock.search_buckets SELECT keyword, 60, date_trunc('hour', now()), count FROM likelock.searches;
		INSERT INTO likelock.search_member_counts VALUES ('teak', 2), ('team', 2), ('spam 999', 2);
		INSERT INTO likelock.search_blocklist VALUES ('team')`)
	server := apptest.Serve(t, stores, withFloor(2)...)
	for _, window := range []string{"24h", "all"} {
		blockWord(server.Client, "DELETE", "spam")
		assert.Equal(t, []string{"tea=3", "teak=2"}, suggest(server.Client, window, "te", 10))
		assert.Equal(t, []string{"οδος=1", "οδοστρωμα=1"}, suggest(server.Client, window, "οδοσ", 10))
		assert.Equal(t, []string{"teak=2"}, suggest(server.Anonymous(), window, "te", 10))
		assert.Equal(t, []string{"spam 999=9", "teak=2"}, top(server.Anonymous(), window, 10))
		blockWord(server.Client, "PUT", "spam")
		assert.Equal(t, []string{"tea=3", "teak=2"}, top(server.Client, window, 2))
	}
}

func TestRetentionRemovesWhatIsKnownOfARareKeywordsMembers(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	require.Zero(t, stores.Command(t, "migrate").Status)
	db := stores.DB(t)
	db.MustExec(`
		INSERT INTO likelock.searches VALUES ('rare', 2, '2020-01-01'), ('common', 99, '2020-01-01');
		INSERT INTO likelock.search_member_counts SELECT keyword, 2 FROM likelock.searches;
		INSERT INTO likelock.search_member_digests SELECT keyword, digest FROM likelock.searches, unnest('{a,b}'::text[]) digest`)
	apptest.Serve(t, stores, "--search-retention=7d").Await("removed rare keywords")
	assert.Equal(t, 2, apptest.Number(db, allDigests))
	assert.Equal(t, 1, apptest.Number(db, `SELECT count(*) FROM likelock.search_member_counts`))
}
