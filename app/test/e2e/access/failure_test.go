//go:build slow

package access_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/floodtest"
)

func TestAClientThatHangsUpFiresNoAlert(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, metrics := monitored(t, stores, "--lock-wait=1m")
	locked, held := server.Create(apptest.Board("locked")), server.Create(apptest.Board("held"))
	require.NoError(t, stores.Redis(t).Set(t.Context(), "likelock:lock:{board:locked}", "another program", time.Hour).Err())
	db := stores.DB(t)
	tx := db.MustBegin()
	defer tx.Rollback() //nolint:errcheck // It has changed nothing.
	tx.MustExec(`SELECT FROM likelock.stored_targets WHERE id = 'held' FOR UPDATE`)
	tx.MustExec(`LOCK likelock.rankings`)

	var conns []net.Conn
	for _, request := range []string{
		"PUT " + locked.Path("/like"), "PUT " + held.Path("/like"), "DELETE " + held.Path(""), "GET /api/v1/rankings/targets",
	} {
		text := request + " HTTP/1.1\r\nHost: test\r\nX-Member-ID: ann\r\nAuthorization: Bearer " + apptest.APIKey + "\r\n\r\n"
		conns = append(conns, floodtest.Hold(t, server, 1, text)...)
	}
	require.Eventually(t, func() (waiting bool) {
		assert.NoError(t, db.Get(&waiting, `
			SELECT count(DISTINCT wait_event) = 2
			FROM pg_stat_activity WHERE datname = current_database() AND wait_event IN ('relation', 'transactionid')`))
		return waiting
	}, apptest.Patience, poll, "requests wait for the table and for the row")
	for _, conn := range conns {
		require.NoError(t, conn.Close())
	}

	metrics.await(`likelock_errors_total{code="client_gone"}`, 4, 4)
	server.Await(`level=INFO msg="request failed" .* code=client_gone`)
	for _, code := range []string{"lock_timeout", "store_unavailable", "outcome_unknown", "internal"} {
		metrics.await(`likelock_errors_total{code="`+code+`"}`, 0, 0)
	}
	assert.NotRegexp(t, `status="5\d\d"`, metrics.text())
}

func TestRunsOfRefusalsAreLoggedSparinglyWithTheirCause(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--jwt-secret", secret, "--rate-limit=1/1h", "--lock-wait=20ms")
	board := server.Create(apptest.Board("15"))
	require.NoError(t, stores.Redis(t).Set(t.Context(), "likelock:lock:{board:15}", "another program", time.Hour).Err())
	limited := server.Bearer(token(t, jwt.MapClaims{"sub": "private-member"}))
	limited.Get(counts).Expect(200)

	for line, client := range map[string]apptest.Client{
		`code=lock_timeout .*kind=board target=15 had_lock=false .*held for longer`: server.As("private-member"),
		`code=rate_limited .*one member may send 1 requests`:                        limited,
		`code=unauthenticated .*the token has expired`:                              server.Bearer(token(t, jwt.MapClaims{"exp": 1})),
		`code=unauthenticated .*neither an API key`:                                 server.Bearer("private-key"),
		`code=unauthenticated .*sub is not usable`:                                  server.Bearer(token(t, jwt.MapClaims{"sub": " private-member"})),
	} {
		started, before := time.Now(), strings.Count(server.Stderr(), "request failed")
		apptest.Concurrently(40, 8, func(int) apptest.Reply { return client.Do("PUT", board.Path("/like"), nil) })
		server.Await(`level=WARN msg="request failed" .*` + line)
		assert.LessOrEqual(t, strings.Count(server.Stderr(), "request failed")-before, 2+int(time.Since(started)/(10*time.Second)), line)
	}
	assert.NotContains(t, server.Stderr(), "private-")
}
