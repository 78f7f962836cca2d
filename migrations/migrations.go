// Package migrations holds the numbered migrations that build the PostgreSQL schema: SQL files, and
// functions for what SQL cannot do. A migration that has been released is never edited. schema.sql
// shows the tables that they add up to, and the folder definitions has the functions and views.
//
// All that a database lacks is applied in one transaction. A line "-- Step: name" in a file starts
// a part that is logged by itself.
//
// Servers of one format run side by side, so a migration that those of the last release could not
// work with needs a new Format.
//
// It is not for other programs to import.
package migrations

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Format is the format of the data that this release stores. CHANGELOG.md says which release has which.
const Format = 3

//go:embed [0-9]*.sql definitions/*.sql
var files embed.FS

var (
	// ObstaclesQuery lists what the upgrade from format 1 or 2 cannot carry over.
	//go:embed upgrade/obstacles.sql
	ObstaclesQuery string
	// DiskQuery estimates the bytes that it needs.
	//go:embed upgrade/disk.sql
	DiskQuery string
	// Grants ends a transaction that has created something.
	//go:embed upgrade/grants.sql
	Grants string

	//go:embed schema.sql
	schema string
)

// Migration is one numbered change of the schema.
type Migration struct {
	Version int
	Steps   []Step
}

// Step is a part of a migration. It may be rolled back and run again.
type Step struct {
	Name string
	Run  func(context.Context, Tx) error
}

// SQLStep gives the step that runs statements.
func SQLStep(name, statements string) Step {
	return Step{name, func(ctx context.Context, tx Tx) error {
		_, err := tx.ExecContext(ctx, statements)
		return err
	}}
}

// All gives every migration, in order.
func All() []Migration {
	all := []Migration{{15, []Step{{"merge the spellings of keywords", MergeSpellings}}}}
	// Reading what is embedded cannot fail, and the pattern lets only a number through.
	names, _ := fs.Glob(files, "[0-9][0-9][0-9][0-9]_*.sql")
	for _, name := range names {
		version, _ := strconv.Atoi(name[:4])
		text, _ := files.ReadFile(name)
		all = append(all, Migration{version, splitSteps(name, string(text))})
	}
	slices.SortFunc(all, func(a, b Migration) int { return cmp.Compare(a.Version, b.Version) })
	return all
}

func splitSteps(file, text string) (steps []Step) {
	parts := strings.Split("\n"+text, "\n-- Step: ")
	if parts[0] != "" {
		steps = append(steps, SQLStep("apply "+file, parts[0]))
	}
	for _, part := range parts[1:] {
		name, statements, _ := strings.Cut(part, "\n")
		steps = append(steps, SQLStep(name, statements))
	}
	return steps
}

// Definitions gives today's functions and views, which are replaced as a whole after the migrations, and a
// checksum of them. They are the files in the folder definitions, in the order of their names.
func Definitions() (statements, checksum string) {
	// Reading what is embedded cannot fail.
	names, _ := fs.Glob(files, "definitions/*.sql")
	for _, name := range names {
		text, _ := files.ReadFile(name)
		statements += string(text)
	}
	return statements, fmt.Sprintf("%x", sha256.Sum256([]byte(statements)))
}

var indexName = regexp.MustCompile(`(?m)^CREATE (?:UNIQUE )?INDEX (\w+)|CONSTRAINT (\w+) (?:PRIMARY KEY|UNIQUE)`)

// Indexes names the indexes that the schema has, those of primary keys too.
func Indexes() (names []string) {
	for _, match := range indexName.FindAllStringSubmatch(schema, -1) {
		names = append(names, match[1]+match[2])
	}
	return names
}
