// Package spool keeps more data than fits in memory, in temporary files.
//
// It is not for other programs to import.
package spool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// File is a temporary file without a name, so that no crash leaves it behind.
type File struct {
	file   *os.File
	buffer *bufio.Writer
	size   int64
}

// New creates a File in $TMPDIR.
func New() (*File, error) {
	file, err := os.CreateTemp("", "likelock-")
	if err != nil {
		return nil, explain(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, explain(errors.Join(err, file.Close()))
	}
	return &File{file: file, buffer: bufio.NewWriterSize(file, 64<<10)}, nil
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("temporary file (TMPDIR chooses its folder): %w", err)
}

// Write appends p.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.buffer.Write(p)
	f.size += int64(n)
	return n, explain(err)
}

// Reader reads what has been written so far.
func (f *File) Reader() (*io.SectionReader, error) {
	return io.NewSectionReader(f.file, 0, f.size), explain(f.buffer.Flush())
}

// Close frees the space.
func (f *File) Close() { _ = f.file.Close() } // Nothing in it is wanted.
