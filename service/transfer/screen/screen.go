// Package screen checks a table for signs that some rows are not what an import takes
// them for: likes that were taken back, down votes, bookmarks, likes of another kind of
// thing, guests who share an id, or subtotals among counts.
//
// A column's name picks the checks that apply to it. Those in rules.go judge the values
// that the column holds anywhere in the file. Those in watch.go compare the rows of one
// target, whatever their values, so they sort their notes on disk.
//
// It is not for other programs to import.
package screen

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/likelock/likelock/service/transfer/table"
)

// Table is what an import takes a whole file to be.
type Table struct {
	// IDHeader and MemberHeader are the file's headers for the ids of the target and of the member who reacts.
	IDHeader, MemberHeader string
	// Reactions says that the rows are reactions, and Summed that their counts are added up.
	Reactions, Summed bool
	// KindHeader and ReactionHeader are empty unless each row names its own kind or reaction.
	KindHeader, ReactionHeader string
	// LiteralIDs says that every id is real, however it looks.
	LiteralIDs bool
}

// Subject is a kind of target, with a reaction if the table has those.
type Subject struct{ Kind, Reaction string }

// Row is what an import takes one row to be.
type Row struct {
	Subject
	ID, Member string
	// Time orders the rows of one reaction.
	Time int64
}

// Screen watches the rows of one table.
type Screen struct {
	reader *table.Reader
	table  Table
	// unsettled has the ignored columns that no flag has settled, and judged those of them that have rules.
	unsettled []table.Extra
	judged    []column
	// columns has a copy of judged for each of subjects, since a score of -1 is right for a down vote only.
	columns  map[Subject][]column
	subjects []Subject
	// totals has the first label of a total in each column, by its place.
	totals  map[int]sample
	watches []*watch
	notes   notes
}

// New picks the columns of reader that are worth watching.
func New(reader *table.Reader, t Table) *Screen {
	s := &Screen{reader: reader, table: t, columns: map[Subject][]column{}, totals: map[int]sample{}}
	for _, extra := range reader.Extras() {
		name := newName(extra.Header)
		s.watches = append(s.watches, s.watchesOf(extra, name)...)
		if extra.Settled {
			continue
		}
		s.unsettled = append(s.unsettled, extra)
		if rules := rulesOf(name); len(rules) > 0 {
			s.judged = append(s.judged, column{Extra: extra, Table: t, name: name, rules: rules})
		}
	}
	if t.ReactionHeader != "" {
		if reaction := reader.Describe(t.ReactionHeader); reaction.Filtered && !reaction.Ignored {
			s.watches = append(s.watches, s.watchLog(reaction))
		}
	}
	if t.Reactions && !t.LiteralIDs && t.MemberHeader != "" {
		s.watches = append(s.watches, s.watchPlaceholders())
	}
	return s
}

// See takes note of the reader's present row, which is to be imported.
func (s *Screen) See(row Row) error {
	columns := s.columnsOf(row.Subject)
	for i := range columns {
		columns[i].see(s.cell(columns[i].At))
	}
	if s.table.Summed {
		s.seeTotals()
	}
	return s.note(row, true)
}

// WantsFiltered says whether SeeFiltered has any use for the rows that fail a condition.
func (s *Screen) WantsFiltered() bool {
	return slices.ContainsFunc(s.watches, func(w *watch) bool { return w.filtered })
}

// SeeFiltered takes note of the reader's present row, which has failed a condition.
func (s *Screen) SeeFiltered(row Row) error { return s.note(row, false) }

func (s *Screen) cell(at int) sample { return sample{s.reader.Line(), s.reader.At(at)} }

func (s *Screen) columnsOf(subject Subject) []column {
	columns, known := s.columns[subject]
	if !known {
		columns = slices.Clone(s.judged)
		for i := range columns {
			columns[i].Subject = subject
		}
		s.columns[subject], s.subjects = columns, append(s.subjects, subject)
	}
	return columns
}

func (s *Screen) seeTotals() {
	for _, extra := range s.unsettled {
		if here := s.cell(extra.At); table.IsTotal(here.cell) && s.totals[extra.At].line == 0 {
			s.totals[extra.At] = here
		}
	}
}

// Verdict judges the rows seen so far. The error has a line for each column that must be settled first.
func (s *Screen) Verdict() error {
	if err := s.compareNotes(); err != nil {
		return err
	}
	// Of several faults in one column, the later replaces the earlier, since its advice is more exact.
	faults := map[int]error{}
	for _, extra := range s.unsettled {
		if total := s.totals[extra.At]; total.line > 0 {
			faults[extra.At] = finding{odd: total, meaning: "this row seems to add up others"}.explain(extra.Header)
		}
	}
	for _, w := range s.watches {
		if fault := w.verdict(); fault != nil {
			faults[w.at] = fault
		}
	}
	for _, subject := range slices.Backward(s.subjects) {
		for _, c := range s.columns[subject] {
			if f := c.judge(); f.odd.line > 0 {
				faults[c.At] = s.narrow(f, subject).explain(c.Header)
			}
		}
	}
	var all []error
	for _, at := range slices.Sorted(maps.Keys(faults)) {
		all = append(all, faults[at])
	}
	return errors.Join(all...)
}

// narrow limits advice to the subject that it is right for. Otherwise a condition
// that takes the up votes would leave out all of the down votes.
func (s *Screen) narrow(f finding, subject Subject) finding {
	if f.anySubject {
		return f
	}
	differs := func(other func(Subject) bool) bool { return slices.ContainsFunc(s.subjects, other) }
	if differs(func(other Subject) bool { return other.Kind != subject.Kind }) {
		f.scope = append(f.scope, fmt.Sprintf("%s=%s", s.table.KindHeader, subject.Kind))
	}
	if differs(func(other Subject) bool { return other.Kind == subject.Kind && other.Reaction != subject.Reaction }) {
		f.scope = append(f.scope, fmt.Sprintf("%s=%s", s.table.ReactionHeader, subject.Reaction))
	}
	return f
}

// Close frees the temporary file.
func (s *Screen) Close() { s.notes.close() }
