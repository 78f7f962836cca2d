package servicetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"
)

// BackUp copies every table of the schema likelock, and returns a function that
// puts them back in one transaction, under any servers that run. A test may call it once.
func BackUp(tb testing.TB, db *sqlx.DB) (restore func()) {
	tb.Helper()
	var tables []string
	// Ordered by age, so that a table comes after those that it refers to.
	require.NoError(tb, db.Select(&tables, `
		SELECT relname FROM pg_class WHERE relnamespace = 'likelock'::regnamespace AND relkind = 'r' ORDER BY oid`))
	save, load := `CREATE SCHEMA backup;`, `TRUNCATE likelock.`+strings.Join(tables, `, likelock.`)+`;`
	for _, table := range tables {
		save += fmt.Sprintf(`CREATE TABLE backup.%[1]s AS TABLE likelock.%[1]s;`, table)
		load += fmt.Sprintf(`INSERT INTO likelock.%[1]s OVERRIDING SYSTEM VALUE TABLE backup.%[1]s;`, table)
	}
	db.MustExec(save)
	return func() {
		tb.Helper()
		// The restore gives way to a server's transaction, which would otherwise fail with a deadlock.
		require.Eventually(tb, func() bool {
			_, err := db.Exec(`SET LOCAL lock_timeout = '20ms';` + load)
			return err == nil
		}, Patience, Tick)
	}
}
