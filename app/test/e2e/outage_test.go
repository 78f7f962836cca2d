//go:build slow

package e2e

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

// breakableRedis gives stores whose Redis the test may stop.
func breakableRedis(t *testing.T) (apptest.Stores, *stack.Redis) {
	t.Helper()
	redis := stacktest.Redis(t)
	return apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}, redis
}

func awaitStatus(t *testing.T, client apptest.Client, method, path string, status int) {
	t.Helper()
	apptest.Until(t, method+" "+path+" gives "+http.StatusText(status), func() bool {
		return client.Do(method, path, nil).Status == status
	})
}

func TestLikesFlowWithoutRedisAndUseTheLockWhenItIsBack(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]struct{ begin, end func(*stack.Redis) error }{
		"stopped": {
			begin: (*stack.Redis).Stop,
			end:   func(redis *stack.Redis) error { return redis.Start(t.Context()) },
		},
		"frozen": {
			begin: func(redis *stack.Redis) error { redis.Freeze(); return nil },
			end:   func(redis *stack.Redis) error { redis.Thaw(); return nil },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const each, clients = 300, 20
			stores, redis := breakableRedis(t)
			s := newSuite(t, durable, stores)
			targets := []apptest.Target{s.create("board"), s.create("comment")}

			var unknown atomic.Int64
			replies := apptest.Concurrently(each, clients, func(i int) (states [2]apptest.LikeState) {
				if i == each/4 {
					assert.NoError(t, outage.begin(redis))
				}
				for n, target := range targets {
					reply := s.server(i).As(member(i)).Do("PUT", target.Path("/like"), nil)
					if reply.Status == http.StatusGatewayTimeout { // It was on its way to the other server.
						unknown.Add(1)
						s.server(i).Like(target, member(i))
						continue
					}
					states[n] = apptest.JSON[apptest.LikeState](reply.Expect(http.StatusOK))
					assert.True(t, states[n].Changed)
				}
				return states
			})
			assert.LessOrEqual(t, int(unknown.Load()), clients, "only the likes that were under way may fail")
			for i, target := range targets {
				counts := pluck(replies, func(states [2]apptest.LikeState) int { return states[i].LikeCount })
				counts = slices.DeleteFunc(slices.Sorted(slices.Values(counts)), func(count int) bool { return count == 0 })
				assert.Len(t, slices.Compact(slices.Clone(counts)), len(counts), "two replies have the same count")
				s.expectLikes(target, each)
			}
			assert.Equal(t, 1, s.two.View(targets[0]).ViewCount)
			s.one.Get("/readyz").Expect(http.StatusOK)

			require.NoError(t, outage.end(redis))
			release := apptest.HoldLock(t, stores, targets[0])
			apptest.Concurrently(2, 2, func(i int) bool { // a repeat, so a try that gets by changes nothing
				return assert.Eventually(t, func() bool {
					return s.server(i).As(member(0)).Do("PUT", targets[0].Path("/like"), nil).Status == http.StatusServiceUnavailable
				}, apptest.Patience, pollInterval, "server %d ignores the lock", i)
			})
			release()
			assert.Equal(t, each+1, s.one.Like(targets[0], "ann").LikeCount)
		})
	}
}

func TestAServerStartsWithoutRedisAndSaysSo(t *testing.T) {
	t.Parallel()
	stores, redis := breakableRedis(t)
	redis.Kill()
	server := apptest.Serve(t, stores)
	assert.Regexp(t, `level=WARN .*`+redis.Addr(), server.Stderr())
	assert.Equal(t, 1, server.Like(server.Create(unknown("board")), "ann").LikeCount)
}

func TestWithoutRedisRefuseAppliesNothingUntilItIsBack(t *testing.T) {
	t.Parallel()
	stores, redis := breakableRedis(t)
	server := apptest.Serve(t, stores, "--without-redis=refuse")
	board := server.Create(unknown("board"))

	redis.Kill()
	server.As("ann").Do("PUT", board.Path("/like"), nil).Problem(503, "store_unavailable")
	server.Do("POST", board.Path("/views"), nil).Problem(503, "store_unavailable")
	server.Get("/readyz").Problem(503, "store_unavailable")
	server.Get("/healthz").Expect(http.StatusOK)
	assert.Equal(t, apptest.Counts{ID: board.ID}, server.Read(board))

	require.NoError(t, redis.Start(t.Context()))
	awaitStatus(t, server.As("bob"), "PUT", board.Path("/like"), http.StatusOK)
	awaitStatus(t, server.Client, "GET", "/readyz", http.StatusOK)
	assert.Equal(t, apptest.Counts{ID: board.ID, LikeCount: 1}, server.Read(board))
}

func TestAPostgresCrashRefusesWritesAndLosesNoAcknowledgedOne(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t, "fsync=off")
	s := newSuite(t, durable, apptest.Stores{DatabaseURL: postgres.URL(), RedisURL: stacktest.Redis(t).URL()})
	board := s.create("board")
	s.likeAll(board, 50, 10)

	postgres.Kill()
	for _, reply := range []apptest.Reply{
		s.one.As("ann").Do("PUT", board.Path("/like"), nil), s.two.Get(board.Path("")), s.one.Get("/readyz"),
	} {
		assert.NotRegexp(t, `pq:|tcp|127\.0\.0\.1|EOF|driver`, reply.Problem(503, "store_unavailable").Detail)
	}
	s.one.Get("/healthz").Expect(http.StatusOK)

	require.NoError(t, postgres.Start(t.Context()))
	for i := range 2 {
		awaitStatus(t, s.server(i).As("bob"), "PUT", board.Path("/like"), http.StatusOK)
	}
	s.expectLikes(board, 51)
}
