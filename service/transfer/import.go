package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/screen"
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
	// Warnings tell of what may not be as the user means it.
	Warnings []string

	kind Kind
	sum  bool
	// ignored has the headers of the columns that were not used.
	ignored              []string
	skipped, filtered    int64
	sorter               *spool.Sorter
	rows, items, targets int64
	// writes is how many entries a whole import writes.
	writes int64
	// uses has the first line that names each kind and reaction.
	uses map[use]int

	// CheckKinds sets these. groups has the group of each use that has one, and
	// superseded counts the items that give way to a later one of their group.
	groups     map[use]string
	superseded int64
}

// Options say how to read a table.
type Options struct {
	table.Options
	// Sum adds up the counts of several rows about one thing, and Highest takes
	// the highest. With neither, a file is refused if the choice matters.
	Sum, Highest bool
}

// ReadTable reads and checks a whole file.
func ReadTable(file io.Reader, kind Kind, options Options) (*Table, error) {
	reader, err := table.Open(file, kind.Columns, options.Options)
	if err != nil {
		return nil, err
	}
	if last := len(kind.Columns) - 1; kind.orGuests != nil && reader.Has(last) {
		columns := kind.Columns
		kind = *kind.orGuests
		kind.Columns = columns
	}
	if options.Sum && kind.reactions {
		return nil, errors.New("--repeated sum: reactions with a member_id have no counts to add up")
	}
	t := &Table{kind: kind, sum: options.Sum, sorter: spool.NewSorter(sortMemory), uses: map[use]int{}}
	screened := screen.New(reader, kind.describe(reader, options))
	defer screened.Close()
	err = t.read(reader, screened)
	if err = errors.Join(screened.Verdict(), err); err == nil {
		t.noteUnused(reader, options)
		err = t.count(options)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// describe says what the file is taken to be.
func (k Kind) describe(reader *table.Reader, options Options) screen.Table {
	header := func(name string) string {
		if i := slices.IndexFunc(k.Columns, func(c table.Column) bool { return c.Name == name }); i >= 0 {
			return reader.Header(i)
		}
		return ""
	}
	return screen.Table{
		IDHeader: reader.Header(k.id), MemberHeader: header("member_id"),
		KindHeader: header("kind"), ReactionHeader: header("reaction"),
		Reactions: k.reactions, Summed: options.Sum, LiteralIDs: options.LiteralIDs,
	}
}

// screenRow says what a row is taken to be.
func (k Kind) screenRow(e entry) screen.Row {
	row := screen.Row{Subject: screen.Subject{Kind: string(e.kind)}, ID: e.id}
	if k.reactions {
		row.Reaction, row.Member, row.Time = e.name, e.text, e.rank
	}
	return row
}

// noteUnused records the columns and the rows that were passed over.
func (t *Table) noteUnused(reader *table.Reader, options Options) {
	t.skipped, t.filtered = reader.Skipped, reader.Filtered
	if t.rows == 0 && t.filtered > 0 {
		t.warn("no row meets the conditions of --where")
	}
	unexplained := false
	for _, extra := range reader.Extras() {
		if !extra.Filtered {
			t.ignored, unexplained = append(t.ignored, quoteOdd(extra.Header)), unexplained || !extra.Settled
		}
	}
	for i, column := range t.kind.Columns {
		if unexplained && reader.Lacks(i) && !slices.Contains(options.Ignore, column.Name) {
			t.warn("the file has no %[1]s column; if one of %[2]s holds it, give --column %[1]s=HEADER", column.Name, strings.Join(t.ignored, ", "))
			return
		}
	}
}

// quoteOdd quotes a header that would not stay one plain item of a list.
func quoteOdd(header string) string {
	if quoted := strconv.Quote(header); len(quoted) > len(header)+2 || strings.ContainsAny(header, ",:") {
		return quoted
	}
	return header
}

func (t *Table) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

func (t *Table) read(reader *table.Reader, screened *screen.Screen) error {
	if screened.WantsFiltered() {
		reader.OnFiltered = func() error {
			e := entry{kind: t.kind.target}
			if bad := t.kind.read(reader, &e) != nil; bad {
				return nil // A condition is also the way to leave bad rows out.
			}
			return screened.SeeFiltered(t.kind.screenRow(e))
		}
	}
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
		if errors.As(err, new(table.LineError)) {
			faults = append(faults, err)
			continue
		} else if err != nil {
			return err // Every row would have this fault.
		}
		t.rows++
		record = e.appendTo(record[:0])
		if err := errors.Join(t.sorter.Add(record), screened.See(t.kind.screenRow(e))); err != nil {
			return err
		}
	}
	return errors.Join(faults...)
}

// count also finds the rows that contradict each other.
func (t *Table) count(options Options) error {
	var (
		last    entry
		untimed int64
	)
	const advice = "give --repeated sum if they are parts of one total, or --repeated highest if each is the whole"
	column, undecided := t.kind.Columns[len(t.kind.Columns)-1], !options.Sum && !options.Highest
	for e, err := range t.entries() {
		if err != nil {
			return err
		}
		if e.lower > 0 && undecided {
			return table.LineError{Line: e.line, Err: fmt.Errorf(
				"the column %s differs between the rows of %q, as %d and %d; %s",
				cmp.Or(column.Header, column.Name), e.id, -e.rank, e.lower, advice)}
		}
		if t.items++; !e.sameTarget(last) {
			t.targets, last = t.targets+1, e
		}
		if t.writes++; t.kind.guests {
			t.writes += max(-e.rank, 1) - 1
		}
		if t.kind.guests && -e.rank > maxGuests {
			return table.LineError{Line: e.line, Err: fmt.Errorf("the counts of %s %q add up to more than the limit of %d", e.kind, e.id, maxGuests)}
		}
		if e.rank == lastRank {
			untimed++
		}
	}
	if t.kind.HasCounts() && column.Value != "" && undecided && t.rows > t.items {
		return fmt.Errorf("several rows name the same thing, each with the %s of --set; %s", column.Name, advice)
	}
	if untimed > 0 {
		t.warn("%d of the %s have no time, so they count in the totals of all time, and in no window or day",
			untimed, t.kind.items)
	}
	return nil
}

// String gives what the table holds. If some of the file was not used, a line before that says what.
func (t *Table) String() (summary string) {
	if len(t.ignored) > 0 || t.skipped > 0 || t.filtered > 0 {
		summary = fmt.Sprintf("skipped: %d, filtered: %d, merged: %d, ignored columns: %s\n",
			t.skipped, t.filtered, t.rows-t.items, cmp.Or(strings.Join(t.ignored, ", "), "none"))
	}
	summary += fmt.Sprintf("rows: %d, duplicates: %d, %s: %d", t.rows, t.rows-t.items, t.kind.items, t.items)
	if t.kind.reactions {
		summary += fmt.Sprintf(", %ss: %d", cmp.Or(t.kind.target, model.Kind("target")), t.targets)
	}
	return summary
}

// Close frees the table's temporary file.
func (t *Table) Close() { t.sorter.Close() }
