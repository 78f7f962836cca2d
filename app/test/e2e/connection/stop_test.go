//go:build slow

package connection_test

import (
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/floodtest"
)

func TestDuringTheShutdownDelayAServerIsNotReadyAndServes(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--shutdown-delay=10m")
	server.Do("HEAD", "/readyz", nil).Expect(200)
	server.Signal(syscall.SIGTERM)
	server.Await(`msg="not ready`)

	server.Get("/readyz").Problem(503, "shutting_down")
	server.Do("HEAD", "/readyz", nil).Expect(503)
	server.Get("/healthz").Expect(200)
	expectService(t, server)
	// The server ends each connection after its reply, so that the client moves to another server.
	text, err := io.ReadAll(floodtest.Hold(t, server, 1, floodtest.TinyHeaders(0)+"\r\n")[0])
	require.NoError(t, err)
	assert.Contains(t, string(text), "Connection: close")

	assert.Equal(t, -1, server.Stop().Status, "a second signal ends it at once")
}

func TestAServerStopsCleanlyAfterTheShutdownDelay(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--shutdown-delay=1s")
	signalled := time.Now()
	assert.Zero(t, server.Stop().Status)
	assert.GreaterOrEqual(t, time.Since(signalled), time.Second)
}

func TestAnIdleConnectionIsClosedAfterTheIdleTimeout(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--idle-timeout=1s")
	opened := time.Now()
	text, err := io.ReadAll(floodtest.Hold(t, server, 1, floodtest.TinyHeaders(0)+"\r\n")[0])
	require.NoError(t, err)
	assert.Contains(t, string(text), "200 OK")
	assert.GreaterOrEqual(t, time.Since(opened), time.Second)
}

func TestProbesTakeHEAD(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	server.Anonymous().Do("HEAD", "/healthz", nil).Expect(200)
	server.Anonymous().Do("HEAD", "/readyz", nil).Expect(200)
}
