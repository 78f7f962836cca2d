//go:build slow

package redis_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

func TestTheDocumentedUserIsEnoughForEveryFeature(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		redis := stacktest.Redis(t)
		admin(t, redis, documented(t, ">password"))
		useEveryFeature(t, asUser(t, redis.URL()), flags, redis)
	})
}

func TestTheDocumentedUserCanSelectADatabase(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	admin(t, redis, documented(t, ">password"), documented(t, "+select"))
	search(apptest.Serve(t, asUser(t, redis.URL()+"/3")).Client).Expect(http.StatusOK)
}

// useEveryFeature fails if a request does, or if one of nodes refuses the servers anything that they need.
func useEveryFeature(t *testing.T, stores apptest.Stores, flags []string, nodes ...*stack.Redis) {
	flags = append(flags, "--flush-interval=20ms", "--idle-expiry=1s", "--lock-wait=30s", "--search-window=1h",
		"--view-window=1h", "--jwt-secret="+apptest.JWTSecret)
	one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
	comment := one.CreateOn(one.Create(board), apptest.Comment("7"))
	const members = 100
	apptest.Concurrently(members, 10, func(i int) bool {
		server, member := []*apptest.Server{one, two}[i%2], strconv.Itoa(i)
		client := server.Bearer(apptest.Token(t, member, time.Hour))
		client.Do(http.MethodPut, board.Path("/like"), nil).Expect(http.StatusOK)
		search(client).Expect(http.StatusOK)
		return assert.True(t, client.View(board).Counted)
	})
	assert.False(t, one.As("0").View(board).Counted)
	one.As("0").Do(http.MethodPost, apptest.Board("none").Path("/views"), nil).Expect(http.StatusNotFound)
	assert.True(t, two.Toggle(comment, "0").Liked)
	assert.True(t, two.Unlike(board, "1").Changed)
	one.Do(http.MethodDelete, "/api/v1/members/0", nil).Expect(http.StatusNoContent)
	assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: members - 2, ViewCount: members}, one.Read(board))
	assert.Contains(t, string(one.Get(rankings).Body), `"count":100`)
	for _, path := range []string{board.Path("/likes"), "/api/v1/counts?board=15", "/api/v1/members/2/likes", searches + "?keyword=coffee"} {
		one.Get(path).Expect(http.StatusOK)
	}
	one.Do(http.MethodPut, searches+"/blocklist?keyword=coffee", nil).Expect(http.StatusNoContent)
	one.Do(http.MethodDelete, searches+"/blocklist?keyword=coffee", nil).Expect(http.StatusNoContent)
	one.Do(http.MethodDelete, searches+"?keyword=coffee", nil).Expect(http.StatusNoContent)

	file := filepath.Join(t.TempDir(), "likes.csv")
	require.NoError(t, os.WriteFile(file, []byte("board_id,member_id\n15,ann\n"), 0o600))
	// On a Cluster, only the node that has the key takes it.
	require.True(t, slices.ContainsFunc(nodes, func(node *stack.Redis) bool {
		return stacktest.RedisClient(t, node).Set(t.Context(), "likelock:lock:{board:stuck}", "another program", 0).Err() == nil
	}))
	for _, args := range [][]string{
		{"import", "board-likes", file}, {"export"}, {"verify", "--repair"},
		{"lock", "show", "board:stuck"}, {"lock", "release", "board:stuck"},
	} {
		result := stores.Command(t, args...)
		assert.Zero(t, result.Status, result.Stderr)
		assert.NotContains(t, result.Stderr, "Redis")
	}
	two.Delete(comment)
	for _, server := range []*apptest.Server{one, two} {
		result := server.Stop()
		assert.Zero(t, result.Status)
		assert.NotRegexp(t, `Redis lacks|Redis refused|NOPERM`, result.Stderr)
	}
	// A switch of mode drains what the buffered servers left.
	assert.Equal(t, members-1, apptest.Serve(t, stores).Read(board).LikeCount)

	for _, node := range nodes {
		client := stacktest.RedisClient(t, node)
		refusals, err := client.ACLLog(t.Context(), 1000).Result()
		require.NoError(t, err)
		for _, refusal := range refusals {
			t.Errorf("Redis denied the %s %s", refusal.Reason, refusal.Object)
		}
		for _, key := range client.Keys(t.Context(), "*").Val() {
			assert.True(t, strings.HasPrefix(key, "likelock:"), key)
		}
	}
}

func TestAWaiterListensInsideThePrefix(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	admin(t, redis, documented(t, ">password"), "SET likelock:lock:{board:15} another-program")
	server := apptest.Serve(t, asUser(t, redis.URL()), "--lock-wait=300ms", "--auto-create")
	client := stacktest.RedisClient(t, redis)
	eventually(t, "the server subscribes", func() bool {
		// On a busy machine a like may time out before it has had to wait.
		like(server.Client, board, "ann").Problem(http.StatusServiceUnavailable, "lock_timeout")
		return len(client.PubSubChannels(t.Context(), "likelock:lock:wake:*").Val()) == 1
	})
}

func TestAMissingCommandIsNamedAndStopsOnlyWhatNeedsIt(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"INFO", "TIME", "EVAL", "EVALSHA", "HINCRBY"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			redis := stacktest.Redis(t)
			admin(t, redis, documented(t, ">password"), "ACL SETUSER likelock -"+command)
			stores := asUser(t, redis.URL())
			assert.Contains(t, refusesToStart(t, stores), command)
			server := apptest.Serve(t, stores, "--search-window=1h", "--view-window=1h")
			refusesOnlySearches(t, server, command)

			admin(t, redis, "ACL SETUSER likelock +"+command)
			eventually(t, "searches are counted", func() bool { return search(server.Client).Status == http.StatusOK })
		})
	}
}

func TestRedisIsCheckedWhenItFirstAnswers(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t, `rename-command INFO ""`)
	redis.Kill()
	server := apptest.Serve(t, apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()})
	require.NoError(t, redis.Start(t.Context()))
	eventually(t, "a search names INFO", func() bool {
		return strings.Contains(search(server.Client).Problem(http.StatusServiceUnavailable, "store_unavailable").Detail, "INFO")
	})
	refusesOnlySearches(t, server, "INFO")
}

func TestABufferedServerNamesAPermissionThatItLoses(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	admin(t, redis, documented(t, ">password"))
	server := apptest.Serve(t, asUser(t, redis.URL()), "--like-mode=buffered", "--auto-create")
	admin(t, redis, "ACL SETUSER likelock -append")
	server.Await(`Redis lacks.*APPEND`)
	assert.Contains(t, like(server.Client, board, "ann").Problem(http.StatusServiceUnavailable, "store_unavailable").Detail, "APPEND")
	server.Get("/readyz").Expect(http.StatusServiceUnavailable)
}

func TestMissingChannelsAreOnlyAWarning(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		redis := stacktest.Redis(t)
		admin(t, redis, documented(t, ">password"), "ACL SETUSER likelock resetchannels")
		server := apptest.Serve(t, asUser(t, redis.URL()), flags...)
		assert.Regexp(t, `level=WARN msg="Redis lacks.*likelock:lock:wake:`, server.Stderr())
		assert.True(t, server.Like(server.Create(board), "ann").Changed)
		search(server.Client).Expect(http.StatusOK)
	})
}
