//go:build slow

// Package large_test tests what keeps large tables quick: their indexes,
// deletes in steps, and work that does not grow with the tables.
package large_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

// monitored starts a server, and also gives a function that reads one of its metrics.
func monitored(t *testing.T, stores apptest.Stores, flags ...string) (*apptest.Server, func(name string) string) {
	t.Helper()
	addr := stacktest.Port(t).Addr()
	server, scraper := apptest.Serve(t, stores, append(flags, "--metrics-listen", addr)...), apptest.NewClient(t, "http://"+addr)
	return server, func(name string) string {
		found := regexp.MustCompile(`\n` + name + ` (\S+)`).FindSubmatch(scraper.Get("/metrics").Body)
		return string(append(found, nil, nil)[1])
	}
}

func migrate(t *testing.T, stores apptest.Stores) {
	t.Helper()
	result := stores.Command(t, "migrate")
	require.Zero(t, result.Status, result.Stderr)
}

// holdSnapshot keeps a snapshot open, as pg_dump does, until the test ends.
func holdSnapshot(t *testing.T, db *sqlx.DB) {
	hold(t, db, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
}
