package transfer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/spool"
	"github.com/likelock/likelock/service/transfer/table"
)

// Backup is a checked backup.
type Backup struct {
	// parts has the rows for each type of record.
	parts   map[string]part
	records int64
	// version is 0 until the first line has been read.
	version int
	// site is empty before version 3.
	site  string
	ended bool
}

type part struct {
	recordType postgres.RecordType
	rows       *spool.File
}

var errNoBackup = errors.New("this is not what likelock export prints; unpack a compressed backup first, and give a table its own kind")

// ReadBackup reads and checks a whole backup.
func ReadBackup(file io.Reader) (*Backup, error) {
	b := &Backup{parts: map[string]part{}}
	if err := b.read(file); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Backup) read(file io.Reader) error {
	// PowerShell saves what a program prints as UTF-16.
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	fields, number := record{}, 1
	for ; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := b.add(line, fields); err != nil {
				return table.LineError{Line: number, Err: err}
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return table.LineError{Line: number, Err: fmt.Errorf("the line has over %d KiB, which no line of a backup has", bufio.MaxScanTokenSize>>10)}
	case err != nil:
		return err
	case b.version == 0:
		return errors.New("the file is empty")
	case !b.ended:
		return fmt.Errorf("the backup is truncated: it stops at line %d, without its end record", number-1)
	}
	return nil
}

// add takes one line. fields is scratch space.
func (b *Backup) add(line []byte, fields record) error {
	err := fields.parse(line)
	switch {
	case b.version == 0:
		return b.begin(fields)
	case b.ended:
		return errors.New("there is more after the end record; were two files joined?")
	case err != nil:
		return fmt.Errorf("the backup is truncated or damaged: %w", err)
	}

	name := fields.text("type")
	if b.ended = name == endRecord; b.ended {
		if said := string(fields["records"]); said != strconv.FormatInt(b.records, 10) {
			return fmt.Errorf("the backup should have %.20s records, but has %d; lines were lost or added", said, b.records)
		}
		return nil
	}
	part, known := b.parts[name]
	if !known {
		return fmt.Errorf("%.60q is not a type of record", name)
	}
	row, err := fields.appendRow(nil, part.recordType, b.version)
	if err != nil {
		return err
	}
	b.records++
	_, err = part.rows.Write(row)
	return err
}

func (b *Backup) begin(fields record) error {
	if fields.text("format") != backupFormat {
		return errNoBackup
	}
	version := string(fields["version"])
	if b.version, _ = strconv.Atoi(version); b.version < 1 {
		return fmt.Errorf("the backup is damaged: its version is %.20s, where export writes a whole number", version)
	}
	if b.site = fields.text("site"); strings.Trim(b.site, "0123456789") != "" {
		return fmt.Errorf("the backup is damaged: its site is %.40q, where export writes digits", b.site)
	}
	if b.version > postgres.BackupVersion {
		return fmt.Errorf("the backup is in version %.20s of the format, and this release reads versions 1 to %d; use a newer likelock", version, postgres.BackupVersion)
	}
	for _, t := range postgres.RecordTypes() {
		if t.Since > b.version {
			continue
		}
		rows, err := spool.New()
		if err != nil {
			return err
		}
		b.parts[t.Name] = part{t, rows}
	}
	return nil
}

func (b *Backup) String() string { return fmt.Sprintf("records: %d", b.records) }

// Close frees the backup's temporary files.
func (b *Backup) Close() {
	for _, part := range b.parts {
		part.rows.Close()
	}
}

// Write restores the backup into an empty store, all or nothing.
func (b *Backup) Write(ctx context.Context, store Store, progress Progress) (string, error) {
	// What Redis has yet to flush also makes a store not empty.
	if err := buffer.FlushAll(ctx, store.Pending); err != nil {
		return "", err
	}
	var done int64
	corrected, err := postgres.Restore(ctx, store.DB, b.site, func(t postgres.RecordType) iter.Seq2[[]string, error] {
		return b.parts[t.Name].each(func() {
			done++
			progress("restoring records", done, b.records)
		})
	})
	if err != nil && !errors.Is(err, model.ErrOutcomeUnknown) {
		err = fmt.Errorf("nothing was restored: %w", err)
	}
	return fmt.Sprintf("counts corrected: %d", corrected), err
}

// each yields the part's rows, and calls tick after each. A type that the backup's version lacks has none.
func (p part) each(tick func()) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		if p.rows == nil {
			return
		}
		text, err := p.rows.Reader()
		lines := bufio.NewScanner(text)
		for err == nil && lines.Scan() {
			if !yield(strings.Split(lines.Text(), "\t"), nil) {
				return
			}
			tick()
		}
		if err := errors.Join(err, lines.Err()); err != nil {
			yield(nil, err)
		}
	}
}
