package search_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestASearchIsCountedAndRankedAtOnceWhileTwoServersFlush(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	buffered := []string{flushOften, "--like-mode=buffered", "--view-mode=buffered"}
	one, two := apptest.Serve(t, stores, buffered...), apptest.Serve(t, stores, buffered...)

	for n := 1; n <= 150 && !t.Failed(); n++ {
		search(one.Client, "tea")
		assert.Equal(t, []string{fmt.Sprintf("tea=%d", n)}, top(two.Client, windows[n%len(windows)], 10))
		assert.Equal(t, n, count(two.Client, "tea"))
	}
}

func TestSpellingsOfAKeywordAreOne(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))

	for _, spelling := range []string{"Coffee", " coffee ", "ＣＯＦＦＥＥ"} {
		assert.JSONEq(t, `{"keyword":"coffee","counted":true}`, string(trySearch(server.Client, spelling).Body))
	}
	assert.JSONEq(t, `{"keyword":"coffee","count":3}`, string(server.Get(about(searches, "cOFFEE\t")).Body))
	assert.JSONEq(t, `{"keyword":"tea","count":0}`, string(server.Get(about(searches, "tea")).Body))
	assert.JSONEq(t, `{"window":"24h","items":[{"rank":1,"keyword":"coffee","count":3}]}`, string(server.Get(rankings).Body))
}

func TestAKeywordStaysTextInEveryStore(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, flushNever)
	keywords := []string{`"a",\b`, `'); drop table x;--`, "1e3", "<b>{s1}</b>", "null", "ㅋㅋ", strings.Repeat("😀", 100)}

	var want []string
	for _, keyword := range keywords {
		assert.Equal(t, keyword, search(server.Client, keyword).Keyword)
		want = append(want, keyword+"=1")
	}
	flush(server.Client)

	awaitSaved(t, stores.DB(t), len(keywords))
	assertEveryRanking(t, server.Client, want...)
}

func TestTiesGoByKeywordAlsoAtTheLimit(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	assert.JSONEq(t, `{"window":"7d","items":[]}`, string(server.Get(rankings+"?window=7d").Body))

	for _, keyword := range strings.Fields("m é z l k j i h g f e d z b") {
		search(server.Client, keyword)
	}

	assert.Equal(t, []string{"z=2", "b=1", "d=1"}, top(server.Client, "1h", 3))
	items := apptest.JSON[rankingReply](server.Get(rankings)).Items
	if assert.Len(t, items, 10) {
		assert.Equal(t, keywordReply{Rank: 10, Keyword: "k", Count: 1}, items[9])
	}
}

func TestBadSearchRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))

	for _, bad := range []struct{ method, path, body, cause string }{
		{"POST", searches, ``, "missing or empty"},
		{"POST", searches, `{"keyword":" \u200b "}`, "missing or empty"},
		{"POST", searches, `{"keyword":"a\u0000b"}`, "control character"},
		{"POST", searches, `{"keyword":"` + strings.Repeat("가", 101) + `"}`, "limit is 100"},
		{"POST", searches, `{"keyword":7}`, "keyword may not be a JSON number"},
		{"POST", searches, `{"query":"tea"}`, "query"},
		{"GET", searches, ``, "missing or empty"},
		{"GET", searches + "?keyword=%ff", ``, "UTF-8"},
		{"DELETE", searches + "?keyword=a&keyword=b", ``, "more than one"},
		{"PUT", blocklist, ``, "missing or empty"},
		{"GET", blocklist + "?cursor=x", ``, "cursor"},
		{"GET", rankings + "?window=2h", ``, "1h, 24h, 7d or all"},
		{"GET", rankings + "?limit=201", ``, "1 to 200"},
	} {
		problem := server.Do(bad.method, bad.path, bad.body).Problem(http.StatusBadRequest, "invalid_request")
		assert.Contains(t, problem.Detail, bad.cause, "%s %s %s", bad.method, bad.path, bad.body)
	}
	assertEveryRanking(t, server.Client)
}

func TestAForgottenKeywordStartsFromZero(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	one, two := apptest.Serve(t, stores, flushNever), apptest.Serve(t, stores, flushNever)
	searchTimes(one.Client, "coffee", 3)
	flush(one.Client)
	searchTimes(one.Client, "coffee", 2)
	search(one.Client, "tea")

	edit(two.Client, "DELETE", searches, "Coffee")

	assert.Zero(t, count(one.Client, "coffee"))
	assertEveryRanking(t, one.Client, "tea=1")
	search(one.Client, "coffee")
	flush(two.Client)
	assertEveryRanking(t, two.Client, "coffee=1", "tea=1")
}

func TestABlockedKeywordLeavesEveryRankingAndComesBackWhole(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	one, two := apptest.Serve(t, stores, flushNever), apptest.Serve(t, stores, flushNever)
	searchTimes(one.Client, "spam", 3)
	search(one.Client, "tea")

	edit(one.Client, "PUT", blocklist, "SPAM")
	edit(one.Client, "PUT", blocklist, "spam")
	assertEveryRanking(t, two.Client, "tea=1")
	assert.True(t, search(two.Client, "spam").Counted)
	assertEveryRanking(t, two.Client, "tea=1")
	flush(two.Client)
	assert.Equal(t, []string{"tea=1"}, top(two.Client, "all", 1))

	search(two.Client, "spam")
	edit(two.Client, "DELETE", blocklist, "spam")
	assertEveryRanking(t, one.Client, "spam=5", "tea=1")
}

func TestKeywordsBlockedAtOnceOnTwoServersAreAllListedAndNoneRanked(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := []*apptest.Server{apptest.Serve(t, stores, flushOften), apptest.Serve(t, stores, flushOften)}

	want := apptest.Concurrently(30, 30, func(i int) keywordReply {
		keyword := fmt.Sprintf("spam %02d", i)
		search(servers[i%2].Client, keyword)
		edit(servers[i%2].Client, "PUT", blocklist, keyword)
		return keywordReply{Keyword: keyword}
	})

	assertEveryRanking(t, servers[0].Client)
	assert.Equal(t, want, apptest.ReadAll[keywordReply](servers[1].Client, blocklist+"?limit=7"))
}
