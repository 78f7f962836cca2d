package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/spool"
	"github.com/likelock/likelock/service/transfer/table"
)

const (
	// sortMemory is how much of a table is sorted at a time.
	sortMemory = 16 << 20
	// batchRows is the most rows that one transaction writes, which bounds how
	// long it holds a post: about a tenth of a second.
	batchRows = 5000
	// maxFaults is how many bad rows are reported.
	maxFaults = 10
)

// Table is a checked table.
type Table struct {
	// Absent lists the optional columns that the file lacks, and Ignored those
	// that it has besides. A name in each may mean a missing --column.
	Absent, Ignored []string

	kind                 Kind
	sorter               *spool.Sorter
	rows, items, targets int64
}

// ReadTable reads and checks a whole file.
func ReadTable(file io.Reader, kind Kind, options table.Options) (*Table, error) {
	reader, err := table.Open(file, kind.Columns, options)
	if err != nil {
		return nil, err
	}
	t := &Table{kind: kind, sorter: spool.NewSorter(sortMemory), Ignored: reader.Ignored()}
	for i, column := range kind.Columns {
		if !reader.Has(i) {
			t.Absent = append(t.Absent, column.Name)
		}
	}
	if err = t.read(reader); err == nil {
		err = t.count()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) read(reader *table.Reader) error {
	var (
		faults []error
		record []byte
	)
	for len(faults) < maxFaults {
		if err := reader.Next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return errors.Join(append(faults, err)...)
		}
		id, err := reader.ID(0, string(t.kind.target))
		e := entry{id: id}
		if err == nil {
			err = t.kind.read(reader, &e)
		}
		if err != nil {
			faults = append(faults, err)
			continue
		}
		t.rows++
		record = e.appendTo(record[:0])
		if err := t.sorter.Add(record); err != nil {
			return err
		}
	}
	return errors.Join(faults...)
}

// count also finds the rows that contradict each other.
func (t *Table) count() error {
	var last string
	for e, err := range t.entries() {
		if err != nil {
			return err
		}
		if t.items++; e.id != last {
			t.targets, last = t.targets+1, e.id
		}
	}
	return nil
}

func (t *Table) String() string {
	summary := fmt.Sprintf("rows: %d, duplicates: %d, %s: %d", t.rows, t.rows-t.items, t.kind.items, t.items)
	if t.kind.likes {
		summary += fmt.Sprintf(", %ss: %d", t.kind.target, t.targets)
	}
	return summary
}

// Close frees the table's temporary file.
func (t *Table) Close() { t.sorter.Close() }

// Write stores the table beside live traffic.
func (t *Table) Write(ctx context.Context, store Store, progress Progress) (string, error) {
	w := tableWriter{Table: t, store: store, progress: progress, batch: map[string][]entry{}}
	if err := w.writeAll(ctx); err != nil {
		return "", fmt.Errorf("stopped after %d of %d %s; run the same import again to finish it: %w", w.done, t.items, t.kind.items, err)
	}
	return fmt.Sprintf("%s: %d", t.kind.changes, w.changed), nil
}

type tableWriter struct {
	*Table
	store    Store
	progress Progress
	// batch holds the size entries to write next, by target.
	batch               map[string][]entry
	size, done, changed int64
}

func (w *tableWriter) writeAll(ctx context.Context) error {
	for e, err := range w.entries() {
		if err != nil {
			return err
		}
		w.batch[e.id] = append(w.batch[e.id], e)
		if w.size++; w.size == batchRows {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
	}
	if err := w.flush(ctx); err != nil || w.done < batchRows {
		return err
	}
	return w.store.Likes.Analyze(ctx, w.kind.target)
}

func (w *tableWriter) flush(ctx context.Context) error {
	// A transaction that is rolled back runs again, and must then not count twice.
	changed := map[string]int64{}
	err := w.store.Editor.ChangeLikes(ctx, w.kind.target, slices.Sorted(maps.Keys(w.batch)), model.Like,
		func(ctx context.Context, tx *likesrepo.Tx, ids []string) (members map[string][]string, err error) {
			var entries []entry
			for _, id := range ids {
				entries = append(entries, w.batch[id]...)
			}
			if w.kind.likes {
				members = make(map[string][]string, len(ids))
				for _, e := range entries {
					members[e.id] = append(members[e.id], e.text)
				}
			}
			changed[ids[0]], err = w.kind.write(ctx, tx, entries)
			return members, err
		})
	if err != nil {
		return err
	}
	for _, n := range changed {
		w.changed += n
	}
	w.done, w.size = w.done+w.size, 0
	clear(w.batch)
	w.progress("writing "+w.kind.items, w.done, w.items)
	return nil
}
