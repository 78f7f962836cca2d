// Package migrations holds the numbered steps that build the PostgreSQL schema: SQL files, and
// functions for what SQL cannot do. A step that has been released is never edited.
//
// Servers of one format run side by side, so a step that those of the last release could not
// work with needs a new Format.
//
// It is not for other programs to import.
package migrations

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// Format is the format of the data that this release stores. CHANGELOG.md says which release has which.
const Format = 3

// Files are the migrations that are SQL, in goose's format.
//
//go:embed *.sql
var Files embed.FS

// InGo gives the other migrations. They are numbered in one series with Files.
func InGo() []*goose.Migration {
	mergeSpellings := func(ctx context.Context, tx *sql.Tx) error { return MergeSpellings(ctx, tx) }
	return []*goose.Migration{goose.NewGoMigration(15, &goose.GoFunc{RunTx: mergeSpellings}, nil)}
}

//go:embed definitions/*.sql
var definitions embed.FS

// Definitions gives today's functions and views, which are replaced as a whole after the numbered steps, and a
// checksum of them. They are the files in the folder definitions, in the order of their names.
func Definitions() (statements, checksum string) {
	// Reading what is embedded cannot fail.
	files, _ := fs.Glob(definitions, "definitions/*.sql")
	for _, file := range files {
		text, _ := definitions.ReadFile(file)
		statements += string(text)
	}
	return statements, fmt.Sprintf("%x", sha256.Sum256([]byte(statements)))
}
