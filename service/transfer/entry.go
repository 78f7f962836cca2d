package transfer

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/likelock/likelock/service/transfer/table"
)

// entry is a row of any kind of table. Of the entries with one id and text,
// the one of least rank stands.
type entry struct {
	id string
	// text is a like's member, or a comment's board.
	text string
	rank int64
}

// lastRank is that of a like with no time, which yields to any that has one.
const lastRank = math.MaxInt64

// appendTo encodes e so that bytes sort as entries do. An id holds no NUL.
func (e entry) appendTo(record []byte) []byte {
	record = append(append(record, e.id...), 0)
	record = append(append(record, e.text...), 0)
	return binary.BigEndian.AppendUint64(record, uint64(e.rank^math.MinInt64))
}

func decodeEntry(record []byte) entry {
	const rankBytes = 8
	end := len(record) - rankBytes
	id, text, _ := strings.Cut(string(record[:end-1]), "\x00")
	return entry{id: id, text: text, rank: int64(binary.BigEndian.Uint64(record[end:])) ^ math.MinInt64}
}

// entries yields the entries that stand, in the order of their targets.
func (t *Table) entries() iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		var last entry
		for record, err := range t.sorter.Sorted() {
			if err != nil {
				yield(entry{}, err)
				return
			}
			e := decodeEntry(record)
			switch {
			case e.id == last.id && e.text == last.text:
				continue
			case e.id == last.id && !t.kind.likes && last.text != "":
				yield(e, table.LineError{Line: int(e.rank), Err: fmt.Errorf(
					"comment %q is on board %q here, but on board %q in line %d", e.id, e.text, last.text, last.rank)})
				return
			case last.id != "" && (e.id != last.id || t.kind.likes) && !yield(last, nil):
				return
			}
			last = e
		}
		if last.id != "" {
			yield(last, nil)
		}
	}
}
