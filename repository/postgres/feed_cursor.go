package postgres

import (
	"strconv"
	"strings"

	"github.com/likelock/likelock/service/model"
)

// checksumShift leaves a checksum 48 of its 64 bits.
const checksumShift = 16

// Cursor is the place after one change.
type Cursor struct {
	// Position is that change's number.
	Position int64 `db:"position"`
	// Checksum is that of the change's row. A database that has gone back in time gives
	// the same numbers to other changes, and this tells them apart.
	Checksum int64 `db:"checksum"`
}

func (c Cursor) String() string {
	text := strconv.AppendInt(make([]byte, 0, 40), c.Position, 10)
	return string(strconv.AppendInt(append(text, '-'), c.Checksum, 16))
}

// ParseCursor reads what String wrote.
func ParseCursor(text string) (Cursor, error) {
	before, after, _ := strings.Cut(text, "-")
	position, positionErr := strconv.ParseUint(before, 10, 62)
	checksum, checksumErr := strconv.ParseUint(after, 16, 64-checksumShift)
	if positionErr != nil || checksumErr != nil {
		return Cursor{}, model.Invalidf("after must be now, a next_cursor or a change's id, not %.40q", text)
	}
	return Cursor{Position: int64(position), Checksum: int64(checksum)}, nil
}
