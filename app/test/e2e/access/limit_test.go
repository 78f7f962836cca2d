package access_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const forwardedFor = "X-Forwarded-For"

func limited(t *testing.T, stores apptest.Stores, flags ...string) *apptest.Server {
	t.Helper()
	return apptest.Serve(t, stores, append([]string{"--rate-limit=10/1h", "--public=reads", "--jwt-secret", secret}, flags...)...)
}

func TestServersShareOneLimitForEachCaller(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	servers := []*apptest.Server{limited(t, stores), limited(t, stores)}
	redis := stores.Redis(t)
	across := func(credential string) func(int) apptest.Client {
		return func(i int) apptest.Client { return servers[i%2].With("Authorization", credential) }
	}

	assert.Equal(t, 40, passed(40, across("Bearer "+apptest.APIKey)))
	assert.Empty(t, redis.Keys(t.Context(), "likelock:rate:*").Val(), "the API key costs Redis nothing")

	assert.Equal(t, 10, passed(40, across("")))
	// A member's name is no way into an address's allowance.
	for _, name := range []string{"ann", "127.0.0.1"} {
		assert.Equal(t, 10, passed(40, across("Bearer "+token(t, jwt.MapClaims{"sub": name}))), name)
	}

	board := servers[0].Create(apptest.Board("1"))
	reply := servers[1].Bearer(token(t, jwt.MapClaims{"jti": "a fresh token"})).Do("PUT", board.Path("/like"), nil)
	assert.Contains(t, reply.Problem(429, "rate_limited").Detail, "10 requests")
	wait, err := strconv.Atoi(reply.Header.Get("Retry-After"))
	require.NoError(t, err)
	assert.InDelta(t, 3300, wait, 300)
	assert.Zero(t, servers[0].Read(board).LikeCount)
	servers[0].Anonymous().Get("/healthz").Expect(200)

	for _, key := range redis.Keys(t.Context(), "likelock:rate:*").Val() {
		assert.Regexp(t, `^likelock:rate:[0-9a-f]{32}$`, key)
		assert.Positive(t, redis.PTTL(t.Context(), key).Val())
	}
}

func TestACallerWhoKeepsTryingIsLetInWhenTheWindowEnds(t *testing.T) {
	t.Parallel()
	client := limited(t, apptest.NewStores(t), "--rate-limit=1/s").Anonymous()
	for _, status := range []int{429, 200, 429} {
		require.Eventually(t, func() bool { return client.Get(counts).Status == status }, apptest.Patience, poll)
	}
}

func TestAForgedForwardedForGetsRoundNoLimit(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"no proxy is trusted": nil, "another is": {"--trusted-proxy=10.0.0.0/8"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := limited(t, apptest.NewStores(t), flags...).Anonymous()
			assert.Equal(t, 10, passed(30, func(i int) apptest.Client {
				forged := fmt.Sprint("192.0.2.", i)
				return client.With(forwardedFor, forged+", 10.0.0.1").With("X-Real-IP", forged).With("Forwarded", "for="+forged)
			}))
		})
	}
}

func TestBehindTrustedProxiesEachClientHasOneLimit(t *testing.T) {
	t.Parallel()
	client := limited(t, apptest.NewStores(t), "--trusted-proxy=127.0.0.1,10.0.0.0/8").Anonymous()
	// Each is one client, however the number in it changes.
	for _, header := range []string{
		"192.0.2.%d, 198.51.100.1",
		"10.1.1.%d, 198.51.100.2, 10.0.0.1",
		"junk%d,198.51.100.3",
		"198.51.100.4:50%d",
		"2001:db8:0:1::%d",
		"[2001:db8:0:2:%d::1]:443",
		"192.0.2.%d, unknown",
	} {
		assert.Equal(t, 10, passed(15, func(i int) apptest.Client { return client.With(forwardedFor, fmt.Sprintf(header, i)) }), header)
	}
	client.With(forwardedFor, "::ffff:198.51.100.1").Get(counts).Problem(429, "rate_limited")
}

func TestEachServerStillLimitsWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	server := limited(t, apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()})
	as := func(name string) func(int) apptest.Client {
		return always(server.Bearer(token(t, jwt.MapClaims{"sub": name})))
	}
	assert.Equal(t, 4, passed(4, as("ann")))

	redis.Freeze()
	assert.Equal(t, 6, passed(20, as("ann")), "the outage gives no new allowance")
	redis.Kill()
	server.Await("Redis is unreachable")
	assert.Equal(t, 10, passed(20, as("bob")))

	require.NoError(t, redis.Start(t.Context()))
	server.Await("Redis is reachable again")
	assert.Zero(t, passed(5, as("bob")))
	assert.Equal(t, 1, passed(1, as("cy")))
	assert.NotEmpty(t, stacktest.RedisClient(t, redis).Keys(t.Context(), "likelock:rate:*").Val())
}

func TestTheLimitCanBeOff(t *testing.T) {
	t.Parallel()
	client := limited(t, apptest.NewStores(t), "--rate-limit=off").Anonymous()
	assert.Equal(t, 601, passed(601, always(client)))
}
