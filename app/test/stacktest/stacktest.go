// Package stacktest gives tests real PostgreSQL and Redis servers, which end
// with the test. A missing program fails the test and says how to get it. It is
// not for other programs to import.
package stacktest

import (
	"context"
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

// Postgres starts a PostgreSQL for this test alone, with fsync on. That takes a
// second or so: use Database unless the test stops, kills or freezes it.
func Postgres(tb testing.TB, settings ...string) *stack.Postgres {
	tb.Helper()
	server, err := stack.StartPostgres(tb.Context(), tb.TempDir(), settings...)
	require.NoError(tb, err)
	tb.Cleanup(server.Kill)
	return server
}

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
