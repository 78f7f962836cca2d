package screen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/likelock/likelock/service/transfer/table"
)

// watch compares the rows within each group, such as those of one target.
type watch struct {
	// at is the place of its column.
	at int
	// filtered says that it also sees the rows that fail a condition.
	filtered bool
	// note describes the present row, or gives false if that is of no interest.
	note func(row Row, taken bool) (note, bool)
	// judge gives the note at fault in a group whose values are not all alike, or none.
	judge   func(group) note
	explain func(first, odd note) error

	// previous is the last note that was kept.
	previous note
	// odd is the earliest note at fault, and first the first of its group.
	first, odd note
}

func (w *watch) verdict() error {
	if w.odd.line == 0 {
		return nil
	}
	return w.explain(w.first, w.odd)
}

func firstToDiffer(g group) note { return g.differing }

func (r Row) key(more string) string { return r.Kind + "\t" + r.ID + "\t" + more }

// watchesOf gives the watches that a column's name calls for.
func (s *Screen) watchesOf(extra table.Extra, n name) (watches []*watch) {
	if s.table.Reactions && extra.Filtered && !extra.Ignored && (n.isAction() || n.is(voteColumns)) {
		watches = append(watches, s.watchLog(extra))
	}
	const (
		actions = "different kinds of action on one target"
		things  = "about different things"
	)
	switch reactions := s.table.Reactions; {
	case extra.Settled:
	case s.table.Summed && (n.isAction() || n.is(sortNames) || n.is(measureNames)):
		return append(watches, s.watchValues(extra, n, "different kinds of count, which may overlap"))
	case !reactions:
	case n.isAction() || n.is(sortNames):
		return append(watches, s.watchValues(extra, n, actions))
	case n.endsIn(thingEndings):
		return append(watches, s.watchValues(extra, n, things))
	case n.is(actIDNames):
		return append(watches, unlessKey(s.watchValues(extra, n, "different kinds of action, or "+things)))
	}
	return watches
}

// watchValues finds a column that varies within one target. What belongs to the
// target, such as its category or its parent, never does.
func (s *Screen) watchValues(extra table.Extra, n name, meaning string) *watch {
	var liked sample
	zeroIsNone := n.endsIn(thingEndings)
	return &watch{
		at: extra.At,
		note: func(row Row, _ bool) (note, bool) {
			here := s.cell(extra.At)
			value := table.Plain(here.cell)
			if table.Missing(here.cell) || (zeroIsNone && value == "0") {
				value = ""
			}
			if liked.line == 0 && value != "" && (value == row.Reaction || classify(value, row.Reaction) == up) {
				liked = here
			}
			return note{sample: here, group: row.key(row.Reaction), value: digest(value)}, true
		},
		judge: firstToDiffer,
		explain: func(first, odd note) error {
			keep, other := first.sample, odd.sample
			if table.Missing(other.cell) || strings.EqualFold(other.cell, liked.cell) {
				keep, other = other, keep
			}
			f := finding{odd: other, keep: []sample{keep}}
			f.meaning = fmt.Sprintf("this row and line %d, which holds %.60q, seem to be %s", keep.line, keep.cell, meaning)
			if liked.line > 0 && !strings.EqualFold(other.cell, liked.cell) {
				f.keep = []sample{liked}
			}
			return f.explain(extra.Header)
		},
	}
}

// maxKeyValues is how many values unlessKey remembers. A column that names kinds repeats long before.
const maxKeyValues = 1000

// unlessKey spares a column that gives each row a value of its own. A reaction_id
// is the key of the row in some tables, and the kind of reaction in others.
func unlessKey(w *watch) *watch {
	var (
		owners        = map[uint64]string{}
		isKey         = true
		inner, refuse = w.note, w.explain
	)
	w.note = func(row Row, taken bool) (note, bool) {
		n, wanted := inner(row, taken)
		owner, known := owners[n.value]
		switch {
		case table.Missing(n.cell), known && owner != row.key(row.Member):
			isKey = false
		case len(owners) < maxKeyValues:
			owners[n.value] = row.key(row.Member)
		}
		return n, wanted
	}
	w.explain = func(first, odd note) error {
		if isKey {
			return nil
		}
		return refuse(first, odd)
	}
	return w
}

// watchPlaceholders finds guests who share an id such as 0, and would become one member.
func (s *Screen) watchPlaceholders() *watch {
	return &watch{
		at: -1,
		note: func(row Row, _ bool) (note, bool) {
			if !isZeroOrBelow(row.Member) {
				return note{}, false
			}
			// One member may give several reactions, so rows must differ in more than that.
			cells := slices.DeleteFunc(slices.Clone(s.reader.Cells()), func(cell string) bool {
				return cell == "" || strings.EqualFold(cell, row.Reaction)
			})
			here := sample{s.reader.Line(), row.Member}
			return note{sample: here, group: row.key(row.Member), value: digest(cells...)}, true
		},
		judge: firstToDiffer,
		explain: func(first, odd note) error {
			header := s.table.MemberHeader
			meaning := fmt.Sprintf("this row and line %d seem to be different guests with one id", first.line)
			advice := fmt.Sprintf("give each guest an id, leave them out with %s, or give --literal-ids if it is one member",
				where(header+"!="+odd.cell))
			return refusal(header, odd.sample, meaning, advice)
		},
	}
}

// isZeroOrBelow also holds for the UUID of zeros.
func isZeroOrBelow(id string) bool {
	digits, negative := strings.CutPrefix(id, "-")
	return strings.Trim(id, "0-") == "" || (negative && strings.Trim(digits, "0123456789") == "")
}

// watchLog finds a log of events from which a condition takes a like, and leaves out the later row that ends it.
func (s *Screen) watchLog(extra table.Extra) *watch {
	const made, ended = 0, 1
	return &watch{
		at:       extra.At,
		filtered: true,
		note: func(row Row, taken bool) (note, bool) {
			n := note{sample: s.cell(extra.At), group: row.key(row.Member), time: row.Time, value: made}
			if extra.Header != s.table.ReactionHeader { // Otherwise "unlike" would be a reaction of its own.
				n.group += "\t" + row.Reaction
			}
			if taken {
				return n, true
			}
			n.value = ended
			return n, ends(n.cell, row.Reaction) && !s.reader.Passes(extra.At)
		},
		judge: func(g group) note {
			if g.last.value != ended {
				return note{}
			}
			return g.last
		},
		explain: func(_, odd note) error {
			advice := "reduce the file to the last row of each member and target, or " + ignore(extra.Header)
			const meaning = "this row seems to take back an earlier one that --where lets in"
			return refusal(extra.Header, odd.sample, meaning, advice)
		},
	}
}

// ends says whether a cell takes a reaction back, or is the opposite vote.
func ends(cell, reaction string) bool {
	switch class := classify(cell, ""); {
	case class == undone:
		return true
	case isDown(reaction):
		return class == up || class == yes
	default:
		return word(reaction) == up && (class == down || class == minusOne)
	}
}
