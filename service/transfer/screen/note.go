package screen

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"math"

	"github.com/likelock/likelock/service/transfer/spool"
)

const (
	// noteMemory is how many bytes of notes are sorted at a time.
	noteMemory = 8 << 20
	// maxNotedCell is how many bytes of a cell are kept for a message.
	maxNotedCell = 200
)

// note is what a watch keeps of one row. The zero value is none.
type note struct {
	sample
	// group holds no NUL. Its notes are in the order of their times, and then of their lines.
	group string
	time  int64
	// value is what is compared.
	value uint64
}

// group is what is known of the notes of one group, of which differing is the first with another value than first.
type group struct{ first, differing, last note }

func digest(cells ...string) uint64 {
	hash := fnv.New64a()
	for _, cell := range cells {
		hash.Write(append([]byte(cell), 0))
	}
	return hash.Sum64()
}

// notes sorts the notes of all watches. A table that gives rise to none costs nothing.
type notes struct {
	sorter *spool.Sorter
	record []byte
}

func (all *notes) add(watch int, n note) error {
	if all.sorter == nil {
		all.sorter = spool.NewSorter(noteMemory)
	}
	record := binary.BigEndian.AppendUint16(all.record[:0], uint16(watch))
	record = append(append(record, n.group...), 0)
	record = binary.BigEndian.AppendUint64(record, uint64(n.time^math.MinInt64))
	record = binary.BigEndian.AppendUint32(record, uint32(n.line))
	record = binary.BigEndian.AppendUint64(record, n.value)
	record = append(record, n.cell[:min(len(n.cell), maxNotedCell)]...)
	all.record = record
	return all.sorter.Add(all.record)
}

// decodeNote leaves out the time, which has served once the notes are sorted.
func decodeNote(record []byte) (watch int, n note) {
	const watchBytes, timeBytes, lineBytes, valueBytes = 2, 8, 4, 8
	group, rest, _ := bytes.Cut(record[watchBytes:], []byte{0})
	rest = rest[timeBytes:]
	n.group = string(group)
	n.line = int(binary.BigEndian.Uint32(rest))
	n.value = binary.BigEndian.Uint64(rest[lineBytes:])
	n.cell = string(rest[lineBytes+valueBytes:])
	return int(binary.BigEndian.Uint16(record)), n
}

func (all *notes) close() {
	if all.sorter != nil {
		all.sorter.Close()
	}
}

// note gives each watch the present row.
func (s *Screen) note(row Row, taken bool) error {
	for i, w := range s.watches {
		if !taken && !w.filtered {
			continue
		}
		n, wanted := w.note(row, taken)
		// A run of equal notes, as in a file that is ordered by target, needs only its first.
		if !wanted || (n.group == w.previous.group && n.value == w.previous.value && n.time == w.previous.time) {
			continue
		}
		w.previous = n
		if err := s.notes.add(i, n); err != nil {
			return err
		}
	}
	return nil
}

// compareNotes gives each watch the groups in which its values differ.
func (s *Screen) compareNotes() error {
	if s.notes.sorter == nil {
		return nil
	}
	var (
		g       group
		current *watch
	)
	for record, err := range s.notes.sorter.Sorted() {
		if err != nil {
			return err
		}
		i, n := decodeNote(record)
		if s.watches[i] != current || n.group != g.first.group {
			g.reportTo(current)
			current, g = s.watches[i], group{first: n}
		}
		if g.differing.line == 0 && n.value != g.first.value {
			g.differing = n
		}
		g.last = n
	}
	g.reportTo(current)
	return nil
}

func (g group) reportTo(w *watch) {
	if g.differing.line == 0 {
		return
	}
	if odd := w.judge(g); odd.line > 0 && (w.odd.line == 0 || odd.line < w.odd.line) {
		w.first, w.odd = g.first, odd
	}
}
