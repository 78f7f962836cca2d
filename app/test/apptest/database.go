package apptest

import (
	"database/sql"
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
)

var migrated = stacktest.Template{Fill: func(url string) error {
	migrate := exec.Command(built.path, "migrate", "--database-url", url)
	migrate.Env = Binary{}.environment()
	if output, err := migrate.CombinedOutput(); err != nil {
		return fmt.Errorf("likelock migrate: %w\n%s", err, output)
	}
	return nil
}}

// MigratedDatabase gives the URL of a new database as `likelock migrate` leaves it. It is a copy,
// which costs less than migrating.
func MigratedDatabase(tb testing.TB) string {
	tb.Helper()
	Build(tb)
	url := migrated.Database(tb)

	// The time of the first migration names the site, and each copy is a site of its own.
	db, err := sql.Open("postgres", url)
	require.NoError(tb, err)
	defer db.Close()
	_, err = db.ExecContext(tb.Context(), `UPDATE likelock.schema_history SET tstamp = now()`)
	require.NoError(tb, err)
	return url
}
