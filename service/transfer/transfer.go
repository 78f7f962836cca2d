// Package transfer moves data into and out of likelock, and checks what is stored.
//
// An import has two steps. Reading checks the whole file and keeps its rows in
// a temporary file, so a bad row changes nothing, a pipe can be the source, and
// memory does not grow with the file. Writing then takes the rows in the order
// of their targets, in short transactions under the targets' row locks. Each
// is safe to repeat, so an import that was cut short is finished by running it again.
//
// It is not for other programs to import.
package transfer

import (
	"context"
	"io"
	"log/slog"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/targets"
)

// Progress hears how far a stage has come, very often. total is 0 if unknown.
type Progress func(stage string, done, total int64)

// Store is where the data is.
type Store struct {
	DB      *pg.DB
	Targets *postgres.Targets
	Editor  *targets.Editor
	// Pending is whatever may have changes in Redis that PostgreSQL lacks.
	Pending []buffer.FlushSource
	// Buffer is nil in durable mode.
	Buffer *buffer.Buffer
	// Log is told of rows that an import leaves out.
	Log *slog.Logger
}

// Checked is a file that has been read to its end, and found good.
type Checked interface {
	// String says what it holds.
	String() string
	// Write stores that, and says what changed.
	Write(ctx context.Context, store Store, progress Progress) (string, error)
	Close()
}

// Watch reports the bytes read from file as a stage, and stops reading when ctx ends.
func Watch(ctx context.Context, file io.Reader, stage string, size int64, progress Progress) io.Reader {
	var done int64
	return readFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := file.Read(p)
		done += int64(n)
		progress(stage, done, size)
		return n, err
	})
}

type readFunc func(p []byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }
