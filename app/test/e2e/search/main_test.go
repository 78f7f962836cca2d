// Package search_test tests popular searches and the view and search windows, on real server processes.
package search_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

const (
	searches  = "/api/v1/searches"
	blocklist = searches + "/blocklist"
	rankings  = "/api/v1/rankings/searches"

	flushOften = "--flush-interval=10ms"
	flushNever = "--flush-interval=24h"
)

var windows = []string{"1h", "24h", "7d", "all"}

type keywordReply struct {
	Rank    int    `json:"rank"`
	Keyword string `json:"keyword"`
	Count   int    `json:"count"`
	Counted bool   `json:"counted"`
}

type rankingReply struct {
	Window string         `json:"window"`
	Items  []keywordReply `json:"items"`
}

func about(path, keyword string) string { return path + "?keyword=" + url.QueryEscape(keyword) }

func trySearch(c apptest.Client, keyword string) apptest.Reply {
	return c.Do("POST", searches, map[string]string{"keyword": keyword})
}

func search(c apptest.Client, keyword string) keywordReply {
	return apptest.JSON[keywordReply](trySearch(c, keyword))
}

func searchTimes(c apptest.Client, keyword string, times int) {
	for range times {
		search(c, keyword)
	}
}

func count(c apptest.Client, keyword string) int {
	return apptest.JSON[keywordReply](c.Get(about(searches, keyword))).Count
}

// edit forgets, blocks or unblocks a keyword.
func edit(c apptest.Client, method, path, keyword string) {
	c.Do(method, about(path, keyword), nil).Expect(http.StatusNoContent)
}

// top is a ranking as "keyword=count" lines.
func top(c apptest.Client, window string, limit int) []string {
	lines := []string{}
	for _, item := range apptest.JSON[rankingReply](c.Get(fmt.Sprintf("%s?window=%s&limit=%d", rankings, window, limit))).Items {
		lines = append(lines, fmt.Sprintf("%s=%d", item.Keyword, item.Count))
	}
	return lines
}

func assertEveryRanking(t *testing.T, c apptest.Client, want ...string) {
	t.Helper()
	for _, window := range windows {
		assert.Equal(t, append([]string{}, want...), top(c, window, 200), window)
	}
}

// awaitSaved waits until PostgreSQL has this many searches in all.
func awaitSaved(t *testing.T, db *sqlx.DB, want int) {
	t.Helper()
	apptest.Await(t, want, func() int { return apptest.Number(db, `SELECT coalesce(sum(count), 0) FROM likelock.searches`) })
}

// flush makes a server save what is pending, which forgetting any keyword does.
func flush(c apptest.Client) { edit(c, "DELETE", searches, "never searched for") }

// ownRedis gives stores whose Redis the test may break. It saves no snapshot unless told to.
func ownRedis(t *testing.T) (apptest.Stores, *stack.Redis) {
	t.Helper()
	redis := stacktest.Redis(t, `save ""`)
	return apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}, redis
}

// awaitStatus waits until a server has noticed that Redis has gone, or is back.
func awaitStatus(t *testing.T, c apptest.Client, status int) {
	t.Helper()
	apptest.Await(t, status, func() int { return c.Get(about(searches, "any")).Status })
}
