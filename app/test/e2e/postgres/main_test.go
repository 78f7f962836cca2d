//go:build slow

// Package postgres tests likelock on PostgreSQL as operators run it: with
// standbys, TLS, restricted users and full disks.
package postgres

import (
	"os"
	"testing"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

var board = apptest.Board("15")

func storesAt(t *testing.T, databaseURL string) apptest.Stores {
	t.Helper()
	return apptest.Stores{DatabaseURL: databaseURL, RedisURL: stacktest.Redis(t).URL()}
}

func like(server *apptest.Server, member string) apptest.Reply {
	return server.As(member).Do("PUT", board.Path("/like"), nil)
}

func awaitReadiness(t *testing.T, server *apptest.Server, status int) {
	t.Helper()
	apptest.Until(t, "/readyz to change", func() bool { return server.Get("/readyz").Status == status })
}

func awaitLike(t *testing.T, server *apptest.Server, member string) {
	t.Helper()
	apptest.Until(t, "a like to be taken", func() bool { return like(server, member).Status == 200 })
}
