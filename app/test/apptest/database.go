package apptest

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

var partitioned = stacktest.Template{Fill: func(url string) error {
	if err := migrated.Fill(url); err != nil {
		return err
	}
	db, err := sql.Open("postgres", url)
	if err != nil {
		return err
	}
	defer db.Close()
	return Partition(context.Background(), db)
}}

// Partition runs the manual's script that partitions the tables.
func Partition(ctx context.Context, db *sql.DB) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	script, err := os.ReadFile(filepath.Join(root, "docs/deploy/partition.sql"))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, string(script))
	return err
}

// MigratedDatabase gives the URL of a new database as `likelock migrate` leaves it. It is a copy,
// which costs less than migrating.
func MigratedDatabase(tb testing.TB) string {
	tb.Helper()
	return copyOf(tb, &migrated)
}

func copyOf(tb testing.TB, template *stacktest.Template) string {
	tb.Helper()
	Build(tb)
	url := template.Database(tb)

	// Each copy is a site of its own.
	db, err := sql.Open("postgres", url)
	require.NoError(tb, err)
	defer db.Close()
	_, err = db.ExecContext(tb.Context(), `UPDATE likelock.site SET id = to_char(clock_timestamp(), 'YYYYMMDDHH24MISSUS')`)
	require.NoError(tb, err)
	return url
}
