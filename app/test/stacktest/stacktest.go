// Package stacktest gives tests real PostgreSQL and Redis servers, which end
// with the test. A missing program fails the test and says how to get it. It is
// not for other programs to import.
package stacktest

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/stack"
)

// Redis starts a Redis for this test alone, in some tens of milliseconds. Each
// setting is a line of redis.conf.
func Redis(tb testing.TB, settings ...string) *stack.Redis {
	tb.Helper()
	server, err := stack.StartRedis(tb.Context(), tb.TempDir(), settings...)
	require.NoError(tb, err)
	tb.Cleanup(server.Kill)
	return server
}

// RedisClient connects to server until the test ends.
func RedisClient(tb testing.TB, server *stack.Redis) *redis.Client {
	tb.Helper()
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ContextTimeoutEnabled: true})
	tb.Cleanup(func() { _ = client.Close() }) // the test may have closed it
	return client
}

// Postgres starts a PostgreSQL for this test alone, with fsync on. Use Database
// unless the test stops, kills or freezes it. With "fsync=off" it recovers sooner, and
// still loses nothing when it is killed, since the kernel keeps what it wrote.
func Postgres(tb testing.TB, settings ...string) *stack.Postgres {
	tb.Helper()
	server, err := startPostgres(tb.Context(), tb.TempDir(), settings...)
	require.NoError(tb, err)
	tb.Cleanup(server.Kill)
	return server
}

func startPostgres(ctx context.Context, dir string, settings ...string) (*stack.Postgres, error) {
	cache, err := goCache()
	if err != nil {
		return nil, fmt.Errorf("find Go's build cache: %w", err)
	}
	return stack.StartCachedPostgres(ctx, filepath.Join(cache, "likelock-test"), dir, settings...)
}

// goCache is the one lasting folder in which everyone who can run go test may write.
var goCache = sync.OnceValues(func() (string, error) {
	path, err := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(path)), err
})

// Port reserves a free loopback port until the test ends.
func Port(tb testing.TB) *stack.Port {
	tb.Helper()
	port, err := stack.ReservePort()
	require.NoError(tb, err)
	tb.Cleanup(port.Release)
	return port
}

// await polls until done reports true.
func await(tb testing.TB, what string, done func(context.Context) bool) {
	tb.Helper()
	require.Eventually(tb, func() bool { return done(tb.Context()) }, time.Minute, 20*time.Millisecond,
		"waiting for %s", what)
}
