package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/spool"
	"github.com/likelock/likelock/service/transfer/table"
)

const (
	// sortMemory is how much of a table is sorted at a time.
	sortMemory = 16 << 20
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
	// uses has the first line that names each kind and reaction.
	uses map[use]int
	// usesNew says that it holds something which servers of the last release do not know.
	usesNew bool

	// CheckKinds sets these. groups has the group of each use that has one, and
	// superseded counts the items that give way to a later one of their group.
	groups     map[use]string
	superseded int64
}

// ReadTable reads and checks a whole file.
func ReadTable(file io.Reader, kind Kind, options table.Options) (*Table, error) {
	reader, err := table.Open(file, kind.Columns, options)
	if err != nil {
		return nil, err
	}
	t := &Table{kind: kind, sorter: spool.NewSorter(sortMemory), Ignored: reader.Ignored(), uses: map[use]int{}}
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
		e := entry{kind: t.kind.target, line: reader.Line()}
		err := t.kind.read(reader, &e)
		if err == nil && t.NamesKinds() {
			err = t.noteUse(e)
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
	var last entry
	for e, err := range t.entries() {
		if err != nil {
			return err
		}
		if t.items++; !e.sameTarget(last) {
			t.targets, last = t.targets+1, e
		}
	}
	return nil
}

func (t *Table) String() string {
	summary := fmt.Sprintf("rows: %d, duplicates: %d, %s: %d", t.rows, t.rows-t.items, t.kind.items, t.items)
	if t.kind.reactions {
		summary += fmt.Sprintf(", %ss: %d", cmp.Or(t.kind.target, model.Kind("target")), t.targets)
	}
	return summary
}

// Close frees the table's temporary file.
func (t *Table) Close() { t.sorter.Close() }
