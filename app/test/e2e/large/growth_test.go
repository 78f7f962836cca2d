//go:build slow

package large_test

import (
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// meter counts the pages that PostgreSQL reads, which unlike time does not depend on the machine.
type meter struct {
	apptest.Stores
	db *sqlx.DB
	t  *testing.T
}

func newMeter(t *testing.T) meter {
	t.Helper()
	postgres := stacktest.Postgres(t, "fsync=off", "autovacuum=off", "shared_preload_libraries=pg_stat_statements")
	stores := apptest.Stores{DatabaseURL: postgres.URL(), RedisURL: stacktest.Redis(t).URL()}
	migrate(t, stores)
	m := meter{stores, stores.DB(t), t}
	m.db.MustExec(`CREATE EXTENSION pg_stat_statements`)
	return m
}

// pages is how many pages were read during work by the statements that match a regular expression.
func (m meter) pages(statements string, work func()) (pages int) {
	m.t.Helper()
	m.db.MustExec(`SELECT pg_stat_statements_reset()`)
	work()
	require.NoError(m.t, m.db.Get(&pages, `
		SELECT coalesce(sum(shared_blks_hit + shared_blks_read), 0) FROM pg_stat_statements WHERE query ~ $1`, statements))
	return pages
}

// assertFlat calls measure twice. Each time it adds rows with the numbers from and to, the second time
// nine times as many, and gives the pages that some jobs read. None may read twice as many as before.
func assertFlat(t *testing.T, rows int, measure func(from, to int) map[string]int) {
	t.Helper()
	small, large := measure(1, rows), measure(rows+1, 10*rows)
	t.Logf("pages with %d rows: %v; with ten times as many: %v", rows, small, large)
	for job, pages := range small {
		assert.Less(t, large[job], 2*pages, job)
	}
}
