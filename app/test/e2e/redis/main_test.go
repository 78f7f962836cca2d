//go:build slow

// Package redis_test runs real servers on Redis as operators have it: with a
// restricted user, behind TLS and proxies, and as a Cluster that loses a master.
package redis_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

const (
	searches = "/api/v1/searches"
	rankings = "/api/v1/rankings/searches"
)

var board = apptest.Board("15")

func search(c apptest.Client) apptest.Reply {
	return c.Do(http.MethodPost, searches, map[string]string{"keyword": "coffee"})
}

func like(c apptest.Client, target apptest.Target, member string) apptest.Reply {
	return c.As(member).Do(http.MethodPut, target.Path("/like"), nil)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, apptest.Patience, 20*time.Millisecond, "waiting until %s", what)
}

// documented gives the one ACL SETUSER command of the manual that holds word.
func documented(t *testing.T, word string) string {
	t.Helper()
	manual, err := os.ReadFile("../../../../docs/redis.md")
	require.NoError(t, err)
	found := regexp.MustCompile("ACL SETUSER [^`\n]*"+regexp.QuoteMeta(word)+"[^`\n]*").FindAllString(string(manual), -1)
	require.Len(t, found, 1)
	return strings.ReplaceAll(found[0], `\|`, "|") // A Markdown table needs the backslash.
}

// admin runs commands as the default user.
func admin(t *testing.T, redis *stack.Redis, commands ...string) {
	t.Helper()
	client := stacktest.RedisClient(t, redis)
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		require.NoError(t, client.Do(t.Context(), args...).Err())
	}
}

// asUser gives stores whose Redis is reached at url as the manual's user.
func asUser(t *testing.T, url string) apptest.Stores {
	return apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: strings.Replace(url, "://", "://likelock:password@", 1)}
}

// refusesToStart gives the log of a buffered server that must end with an error.
func refusesToStart(t *testing.T, stores apptest.Stores) string {
	t.Helper()
	binary := apptest.Build(t)
	binary.Env = stores.Env()
	process := binary.Start(t, "serve", "--api-key=key", "--listen="+stacktest.Port(t).Addr(), "--like-mode=buffered")
	require.NotEqual(t, "msg=listening", process.Await(`msg=listening|buffered mode cannot`)[0])
	result := process.Wait()
	require.Equal(t, 1, result.Status)
	return result.Stderr
}

// refusesOnlySearches checks a durable server whose Redis lacks what missing names.
func refusesOnlySearches(t *testing.T, server *apptest.Server, missing string) {
	t.Helper()
	server.Create(board)
	require.Equal(t, 1, server.Like(board, "ann").LikeCount)
	require.True(t, server.As("ann").View(board).Counted)
	server.Get("/readyz").Expect(http.StatusOK)
	for _, reply := range []apptest.Reply{
		search(server.As("ann")), server.Get(rankings), server.Get(searches + "?keyword=coffee"),
		server.Do(http.MethodPut, searches+"/blocklist?keyword=spam", nil),
	} {
		require.Contains(t, reply.Problem(http.StatusServiceUnavailable, "store_unavailable").Detail, missing)
	}
	server.Await(`level=WARN msg="Redis lacks.*` + regexp.QuoteMeta(missing))
}
