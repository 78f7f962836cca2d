package relay_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestAHolderCommitsForTheOthersAndStopsWithoutFailingThem(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := serve(t, stores, 3, "--redis-prefix=shop", "--lock-lease=10s")
	load := startLoad(t, servers)

	holder := awaitHolder(t, servers)
	require.Zero(t, servers[holder].Stop().Status)
	others := slices.Delete(slices.Clone(servers), holder, holder+1)
	awaitHolder(t, others)

	for _, toggle := range load.check(stores) {
		assert.True(t, toggle.server == holder && toggle.reply.Err != nil, toggle.reply)
	}
	assert.Positive(t, others[0].relayed("answered")+others[1].relayed("answered"))
}

func TestBatchesViewsAndVotesAreRelayedToo(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := serve(t, stores, 2, "--jwt-secret", apptest.JWTSecret, "--rate-limit=off")
	servers[0].Do(http.MethodPut, "/api/v1/kinds/board", `{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"save":{"private":true}}}`).Expect(http.StatusOK)
	const target = "/api/v1/targets/board/15"
	ann := apptest.Token(t, "ann", time.Hour)

	for name, write := range map[string]func(apptest.Client){
		"a view": func(c apptest.Client) { assert.True(t, c.View(board).Counted) },
		"a private reaction": func(c apptest.Client) {
			body := string(c.Bearer(ann).Do(http.MethodPut, target+"/reactions/save", nil).Expect(http.StatusOK).Body)
			assert.Contains(t, body, `"mine":["save"]`)
			assert.NotContains(t, body, `"save":`)
		},
		"a batch": func(c apptest.Client) {
			reply := c.As("bob").Do(http.MethodPost, "/api/v1/batch", `{"writes":[{"action":"react","target":"board:15","reaction":"up"},
				{"action":"react","target":"board:15","reaction":"wow"},{"action":"react","target":"board:15","reaction":"down"},
				{"action":"unreact","target":"board:15","reaction":"up"}]}`)
			assert.Regexp(t, `200,.*"count":1}.*404,"code":"reaction_not_found".*200,"changed":true,"count":1}.*200,"changed":false,"count":0}`, string(reply.Body))
		},
	} {
		answered := func() int { return servers[0].relayed("answered") + servers[1].relayed("answered") }
		before := answered()
		apptest.Until(t, name+" is relayed", func() bool {
			apptest.Concurrently(80, 8, func(i int) bool { write(servers[i%2].Client); return true })
			return answered() > before
		})
	}
}

func TestAnOutsideHolderStopsAPostThatIsRelayed(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := serve(t, stores, 2, "--lock-wait=700ms", "--lock-lease=10s")
	load, redis := startLoad(t, servers), stores.Redis(t)
	awaitHolder(t, servers)

	// The post has no gap between its writes, so take the lock as if its lease had run out.
	const key = "likelock:lock:{board:15}"
	require.NoError(t, redis.Set(t.Context(), key, "another program", apptest.Patience).Err())
	for _, s := range servers {
		apptest.Until(t, "a server's writes time out", func() bool { return s.count(`likelock_errors_total{code="lock_timeout"}`) > 0 })
	}
	before := servers[0].Read(board).LikeCount
	servers[1].As("ann").Do(http.MethodPut, board.Path("/like"), nil).Problem(http.StatusServiceUnavailable, "lock_timeout")
	assert.Equal(t, before, servers[0].Read(board).LikeCount)

	require.NoError(t, redis.Del(t.Context(), key).Err())
	load.awaitMore()
	for _, toggle := range load.check(stores) {
		toggle.reply.Problem(http.StatusServiceUnavailable, "lock_timeout")
	}
}

func TestWithoutItsChannelsAServerSaysSoAndTakesTheLockItself(t *testing.T) {
	t.Parallel()
	for step, rules := range map[string]string{"subscribe": "&likelock:lock:wake:* +@all", "publish": "&* +@all -publish"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			redis := stacktest.Redis(t, "user likelock on >password ~* "+rules)
			stores := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: strings.Replace(redis.URL(), "://", "://likelock:password@", 1)}
			servers := serve(t, stores, 2)
			load := startLoad(t, servers)
			for _, s := range servers {
				s.Await(`level=WARN msg="writes are not relayed.*NOPERM`)
				apptest.Until(t, "the refusal is counted", func() bool { return s.count(`likelock_relay_errors_total{step="`+step+`"}`) > 0 })
			}
			load.awaitMore()
			assert.Empty(t, load.check(stores))
			assert.Zero(t, servers[0].relayed("taken")+servers[1].relayed("taken"))
		})
	}
}

// Redis shares its channels between its numbered databases.
func TestTwoSitesOnOneRedisKeepTheirWritesApart(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	var (
		stores [2]apptest.Stores
		sites  [2][]server
		loads  [2]*load
	)
	for i, number := range []string{"/1", "/2"} {
		stores[i] = apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL() + number}
		sites[i] = serve(t, stores[i], 2, "--lock-lease=10s")
	}
	for i := range sites {
		loads[i] = startLoad(t, sites[i])
		loads[i].awaitMore()
	}
	for i := range sites {
		awaitHolder(t, sites[i])
	}
	for i := range sites {
		assert.Empty(t, loads[i].check(stores[i]))
	}
}
