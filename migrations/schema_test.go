package migrations_test

import (
	"flag"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/postgres/pg"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

var update = flag.Bool("update", false, "write schema.sql anew")

const header = `-- The tables that the migrations add up to. The migration that creates a table explains it, and the folder
-- definitions has the views and the other functions. This file is for reading, and make schema writes it.

CREATE SCHEMA likelock;

`

func connect(t *testing.T, url string) *sqlx.DB {
	db := sqlx.MustOpen("postgres", url+"&search_path=pg_catalog")
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func migrated(t *testing.T) *sqlx.DB {
	url := stacktest.Database(t)
	db, err := pg.Open(t.Context(), url, time.Minute)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Migrate(t.Context(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return connect(t, url)
}

func describe(t *testing.T, db *sqlx.DB) (statements string) {
	query, err := os.ReadFile("testdata/describe.sql")
	require.NoError(t, err)
	definitions, _ := migrations.Definitions()
	require.NoError(t, db.Get(&statements, string(query), definitions))
	return statements
}

// One server describes both databases, so it does not matter how its version spells an expression.
func TestTheSchemaFileMatchesTheMigrations(t *testing.T) {
	want := describe(t, migrated(t))
	if *update {
		require.NoError(t, os.WriteFile("schema.sql", []byte(header+want), 0o600))
	}
	file, err := os.ReadFile("schema.sql")
	require.NoError(t, err)
	loaded := connect(t, stacktest.Database(t))
	loaded.MustExec(string(file))
	assert.Equal(t, want, describe(t, loaded), "run make schema")
}

func TestIndexesNamesEveryIndex(t *testing.T) {
	var built []string
	require.NoError(t, migrated(t).Select(&built, `SELECT indexname FROM pg_indexes WHERE schemaname = 'likelock'`))
	assert.ElementsMatch(t, built, migrations.Indexes())
}
