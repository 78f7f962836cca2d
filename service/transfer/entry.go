package transfer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer/table"
)

// entry is a row of any kind of table, or several rows about one thing.
type entry struct {
	kind model.Kind
	id   string
	// text is a reaction's member or a target's owner.
	text string
	// name is the reaction, or a target's tags between tabs.
	name string
	// rank is a reaction's time, or a count negated. Of several rows, the least rank is kept, unless counts are summed.
	rank int64
	line int
	// parent is the zero Target, and created is 0, unless the row gives a target one. created is in Unix microseconds.
	parent  model.Target
	created int64

	// latest is the greatest rank among the rows of a reaction, and group the reaction's group.
	latest int64
	group  string
	// lower is a count from one of its rows that a higher count replaced, or 0. A warning cites it.
	lower int64
}

// lastRank is that of a reaction with no time, which yields to any that has one.
const lastRank = math.MaxInt64

// appendTo encodes e so that bytes sort as entries do. None of its strings holds a NUL.
func (e entry) appendTo(record []byte) []byte {
	for _, field := range [...]string{string(e.kind), e.id, e.text, e.name, string(e.parent.Kind), e.parent.ID} {
		record = append(append(record, field...), 0)
	}
	record = binary.BigEndian.AppendUint64(record, uint64(e.rank^math.MinInt64))
	record = binary.BigEndian.AppendUint32(record, uint32(e.line))
	return binary.BigEndian.AppendUint64(record, uint64(e.created))
}

func decodeEntry(record []byte) (e entry) {
	const rankBytes, lineBytes, createdBytes = 8, 4, 8
	end := len(record) - rankBytes - lineBytes - createdBytes
	kind, rest, _ := strings.Cut(string(record[:end-1]), "\x00")
	e.id, rest, _ = strings.Cut(rest, "\x00")
	e.text, rest, _ = strings.Cut(rest, "\x00")
	e.name, rest, _ = strings.Cut(rest, "\x00")
	parentKind, parentID, _ := strings.Cut(rest, "\x00")
	e.parent = model.Target{Kind: model.Kind(parentKind), ID: parentID}
	e.created = int64(binary.BigEndian.Uint64(record[end+rankBytes+lineBytes:]))
	e.rank = int64(binary.BigEndian.Uint64(record[end:])) ^ math.MinInt64
	e.kind, e.latest, e.line = model.Kind(kind), e.rank, int(binary.BigEndian.Uint32(record[end+rankBytes:]))
	return e
}

func (e entry) target() model.Target { return model.Target{Kind: e.kind, ID: e.id} }

func (e entry) sameTarget(other entry) bool { return e.id == other.id && e.kind == other.kind }

// entries yields one entry for each thing that the rows name, in the order of their targets.
func (t *Table) entries() iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		var last entry
		for record, err := range t.sorter.Sorted() {
			if err != nil {
				yield(entry{}, err)
				return
			}
			switch e := decodeEntry(record); {
			case e.sameTarget(last) && !t.kind.reactions && (!t.kind.guests || e.name == last.name):
				if err := cmp.Or(last.mergeCount(e, t.sum), last.merge(e)); err != nil {
					yield(e, table.LineError{Line: e.line, Err: err})
					return
				}
			case e.sameTarget(last) && e.text == last.text && e.name == last.name:
				last.latest, last.line = e.rank, e.line
			case last.id != "" && !yield(last, nil):
				return
			default:
				last = e
			}
		}
		if last.id != "" {
			yield(last, nil)
		}
	}
}

// mergeCount takes in the count of the next row of the same target.
func (e *entry) mergeCount(next entry, sum bool) error {
	switch both := e.rank != 0 && next.rank != 0; {
	case !sum:
		if both && e.rank != next.rank {
			e.lower = -max(e.rank, next.rank)
		}
		e.rank = min(e.rank, next.rank)
	case both && e.name != "" && e.name != next.name:
		return fmt.Errorf("%s %q has other tags than in line %d, so its rows may repeat one count; import the tags and the counts to sum from separate files", e.kind, e.id, e.line)
	case -e.rank-next.rank > maxImported:
		return fmt.Errorf("the counts of %s %q add up to more than the limit of %d", e.kind, e.id, maxImported)
	default:
		e.rank += next.rank
	}
	return nil
}

// merge adds the rest of the next row of the same target to e.
func (e *entry) merge(next entry) error {
	differs := func(relation, here, before string) error {
		return fmt.Errorf("%s %q is %s %q here, but %[3]s %[5]q in line %[6]d", e.kind, e.id, relation, here, before, e.line)
	}
	switch {
	case e.text != "" && e.text != next.text: // An empty text sorts first.
		return differs("owned by", next.text, e.text)
	case e.parent.IsZero() || next.parent.IsZero() || e.parent == next.parent:
	case e.parent.Kind == next.parent.Kind:
		return differs("on "+string(e.parent.Kind), next.parent.ID, e.parent.ID)
	default:
		return differs("below", next.parent.String(), e.parent.String())
	}
	if e.created != 0 && next.created != 0 && e.created != next.created {
		spell := func(micro int64) string { return time.UnixMicro(micro).UTC().Format(time.RFC3339Nano) }
		return differs("created at", spell(next.created), spell(e.created))
	}
	if e.text != next.text || (e.parent.IsZero() && !next.parent.IsZero()) {
		e.line = next.line
	}
	e.text, e.parent, e.created = next.text, cmp.Or(e.parent, next.parent), cmp.Or(e.created, next.created)
	if e.name == next.name {
		return nil
	}
	tags, err := model.CleanTags(strings.FieldsFunc(e.name+"\t"+next.name, func(r rune) bool { return r == '\t' }))
	if err != nil {
		return fmt.Errorf("with the other rows of %s %q: %w", e.kind, e.id, err)
	}
	e.name = strings.Join(tags, "\t")
	return nil
}
