//go:build upgrade

package upgrade

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var (
	board   = apptest.Board("15")
	comment = apptest.Comment("7")
)

// fill starts a server of a release, which flushes only when it stops, with
// some of everything that it can store. All of that is in PostgreSQL.
func fill(t *testing.T, from version, stores apptest.Stores, mode string) *apptest.Server {
	t.Helper()
	old := from.binary(t).Serve(t, stores, serveFlags(mode, "24h")...)
	if from.format >= 2 {
		send(t, old.Client, "PUT", "/changes", `{"retention":"7d"}`)
	}
	old.Create(board)
	old.CreateOn(board, comment)
	for _, target := range []apptest.Target{
		old.Create(apptest.Board(`a/b "c" \N 👍`)), old.CreateOn(board, apptest.Comment("8")), old.Create(apptest.Comment("alone")),
	} {
		old.Like(target, "ann")
	}
	for _, name := range []string{"ann", "bob", "김하나"} {
		old.Like(board, name)
		old.Like(comment, name)
		old.As(name).View(board)
		search(old.As(name), "coffee")
	}
	deleted := old.Create(apptest.Board("deleted"))
	old.Like(deleted, "ann")
	old.Delete(deleted)
	for _, text := range []string{"spam", "scam"} {
		search(old.Client, text)
		block(old.Client, http.MethodPut, text)
	}
	require.Zero(t, old.Stop().Status)
	old.Restart()
	if from.format >= 2 {
		fillKinds(t, old.Client)
	}
	return old
}

// fillKinds stores what format 2 added, and waits until the rankings have it.
func fillKinds(t *testing.T, c apptest.Client) {
	t.Helper()
	send(t, c, "PUT", "/kinds/reply", `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"bookmark":{"private":true}}}`)
	send(t, c, "PUT", "/kinds/board", `{"reactions":{"heart":{}}}`)
	// The id 15 is also a board's, and 7 a comment's.
	for _, target := range []string{"reply/15", "reply/7", "reply/locked", "reply/hidden", "board/15", "comment/7"} {
		send(t, c, "PUT", "/targets/"+target, `{"owner":"cat","tags":["go","sql"]}`)
		send(t, c.As("ann"), "POST", "/targets/"+target+"/views", nil)
	}
	for _, reaction := range []string{
		"reply/15/reactions/down", "reply/15/reactions/up", "reply/15/reactions/bookmark", "reply/7/reactions/up",
		"reply/locked/reactions/down", "reply/hidden/reactions/up", "board/15/reactions/heart",
	} {
		send(t, c.As("ann"), "PUT", "/targets/"+reaction, nil)
		send(t, c.As("bob"), "PUT", "/targets/"+reaction, nil)
	}
	// These fall in different windows and days.
	for name, days := range map[string]int{"eve": 3, "fay": 20, "gus": 500} {
		write := map[string]any{"action": "react", "target": "reply:7", "reaction": "up", "at": time.Now().AddDate(0, 0, -days)}
		send(t, c.As(name), "POST", "/batch", map[string]any{"writes": []any{write}})
	}
	send(t, c, "PUT", "/targets/reply/locked", `{"state":"locked"}`)
	send(t, c, "PUT", "/targets/reply/hidden", `{"state":"hidden"}`)
	send(t, c, "PUT", "/targets/comment/8", `{"state":"locked"}`)
	for _, word := range []string{"troll", "bot"} {
		send(t, c, "PUT", "/members/"+word+"/ban", nil)
		send(t, c, "PUT", "/searches/blocked-words?word="+word, nil)
		search(c, "a "+word)
	}

	// Changes reach the rankings in order, so all are there once this last one is.
	send(t, c.As("bob"), "POST", "/targets/reply/7/views", nil)
	await(t, func(t *assert.CollectT) {
		assert.Contains(t, targetRanking(c, "kind=reply&by=views&window=all"), item{Kind: "reply", ID: "7", Count: 2})
		assert.Contains(t, targetRanking(c, "kind=reply&by=up&window=all"), item{Kind: "reply", ID: "7", Count: 5})
	})
}

// send makes a call of the API that must succeed.
func send(t *testing.T, c apptest.Client, method, path string, body any) {
	t.Helper()
	reply := c.Do(method, "/api/v1"+path, body)
	require.True(t, slices.Contains([]int{http.StatusOK, http.StatusCreated, http.StatusNoContent}, reply.Status), reply)
}

func targetRanking(c apptest.Client, query string) []item {
	return apptest.ReadAll[item](c, "/api/v1/rankings/targets?"+query)
}
