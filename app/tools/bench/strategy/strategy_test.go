//go:build slow

package strategy_test

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app"
	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/bench/strategy"
)

func TestMain(m *testing.M) {
	strategy.ServeIfAsked()
	// The servers inherit this. Under the race detector each would sleep a second at its exit.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(stacktest.Run(m))
}

func start(t *testing.T, name string, stores apptest.Stores) apptest.Client {
	t.Helper()
	server, err := strategy.Start(t.Context(), strategy.Spec{
		Name: name, Stores: app.Stores{DatabaseURL: stores.DatabaseURL, RedisURL: stores.RedisURL},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return apptest.NewClient(t, server.URL).Bearer(strategy.APIKey)
}

// The test holds the board's row until both likes are under way, so that
// strategies without a common lock have both read the count before either writes.
func TestOfTwoOverlappingLikesEachRivalKeepsWhatItIsKnownTo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                          string
		servers, acknowledged, stored int
		// blocked is how many of the two reach PostgreSQL's row lock.
		blocked int
	}{
		{"none", 1, 2, 1, 2},
		{"mutex", 1, 2, 2, 1},
		{"mutex", 2, 2, 1, 2},
		{"setnx", 2, 1, 1, 1},
		{"optimistic", 2, 2, 2, 2},
		{"pessimistic", 2, 2, 2, 2},
		{"rowlock", 2, 2, 2, 2},
		{"bare", 2, 2, 2, 2},
		{"spin", 2, 2, 2, 1},
		{"redsync", 2, 2, 2, 1},
		{"pubsub", 2, 2, 2, 1},
	} {
		t.Run(c.name+" on "+strconv.Itoa(c.servers), func(t *testing.T) {
			t.Parallel()
			stores := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: stacktest.Redis(t).URL()}
			board, db := apptest.Board("1"), stores.DB(t)
			db.MustExec(strategy.Tables + `; INSERT INTO rival.boards VALUES ('1')`)
			var servers []apptest.Client
			for range c.servers {
				servers = append(servers, start(t, c.name, stores))
			}
			holder := db.MustBegin()
			holder.MustExec(`SELECT FROM rival.boards FOR UPDATE`)

			statuses := make(chan int, 2)
			for i := range 2 {
				go func() {
					statuses <- servers[i%c.servers].As(strconv.Itoa(i)).Do(http.MethodPut, board.Path("/like"), nil).Status
				}()
			}
			if c.acknowledged == 1 {
				require.Equal(t, http.StatusServiceUnavailable, <-statuses)
			}
			require.Eventually(t, func() bool {
				var blocked int
				err := db.Get(&blocked, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
				return err == nil && blocked == c.blocked
			}, apptest.Patience, 10*time.Millisecond)
			require.Never(t, func() bool { return len(statuses) > 0 }, 100*time.Millisecond, 10*time.Millisecond)
			require.NoError(t, holder.Commit())
			for range c.acknowledged {
				assert.Equal(t, http.StatusOK, <-statuses)
			}
			assert.Equal(t, c.stored, servers[0].Read(board).LikeCount)

			assert.True(t, servers[0].Like(board, "ann").Changed)
			assert.False(t, servers[0].Like(board, "ann").Changed)
			assert.Equal(t, c.stored+1, servers[0].Read(board).LikeCount)
			servers[0].Bearer("wrong").As("bob").Do(http.MethodPut, board.Path("/like"), nil).Expect(http.StatusUnauthorized)
			servers[0].Do(http.MethodPut, board.Path("/like"), nil).Expect(http.StatusBadRequest)
		})
	}
}

func TestGroupCommitStoresALikeWithoutTakingTheRedisLock(t *testing.T) {
	t.Parallel()
	for name, wantLocks := range map[string]bool{strategy.Group: false, strategy.Likelock: true} {
		store := stacktest.Redis(t)
		server := start(t, name, apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: store.URL()})
		board := server.Create(apptest.Board("1"))
		assert.True(t, server.Like(board, "ann").Changed, name)
		assert.Equal(t, 1, server.Read(board).LikeCount, name)

		client := redis.NewClient(&redis.Options{Addr: store.Addr()})
		t.Cleanup(func() { assert.NoError(t, client.Close()) })
		commands, err := client.Info(t.Context(), "commandstats").Result()
		require.NoError(t, err)
		assert.Equal(t, wantLocks, strings.Contains(commands, "cmdstat_eval"), "%s ran %s", name, commands)
	}
}
