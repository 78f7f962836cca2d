// Package migrations holds the numbered SQL files that build the PostgreSQL
// schema. A file that has been released is never edited: a change is a new
// file, and must leave servers of the release before it working.
//
// It is not for other programs to import.
package migrations

import "embed"

// Files are the migrations, in goose's format.
//
//go:embed *.sql
var Files embed.FS
