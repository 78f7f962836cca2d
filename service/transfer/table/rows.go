package table

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

// Format is how a file marks the ends of its cells.
type Format string

const (
	// Unstated is read as CSV, but refused where it may be Text.
	Unstated Format = ""
	// CSV puts double quotes around a cell that holds a separator or a line break.
	CSV Format = "csv"
	// Text is what psql and MySQL write without CSV: tabs, backslash escapes and no quoting.
	Text Format = "text"
)

// rowSource splits text into rows, as csv.Reader does. A row is valid until the next is read.
type rowSource interface {
	Read() ([]string, error)
	// FieldPos gives the line on which a cell of the last row starts.
	FieldPos(cell int) (line, column int)
	// InputOffset is the number of bytes up to the end of the last row.
	InputOffset() int64
}

func (f Format) rows(text io.Reader, separator rune) rowSource {
	if f == Text {
		return &textRows{text: bufio.NewReader(text)}
	}
	return newCSV(text, separator)
}

// firstRow splits the start of text, and forgives a quote that is out of place.
func (f Format) firstRow(text string, separator rune) []string {
	rows := f.rows(strings.NewReader(text), separator)
	if quoted, isCSV := rows.(*csv.Reader); isCSV {
		quoted.LazyQuotes = true
	}
	cells, _ := rows.Read() // Only empty text can fail now, and it has no cells.
	return cells
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return reader
}

// textRows reads the Text format. A NULL becomes an empty cell.
type textRows struct {
	text         *bufio.Reader
	row          []string
	cell         []byte
	start, lines int
	offset       int64
}

// escapes gives the byte that a letter after a backslash stands for. Any other
// stands for itself, as does the tab or line break that MySQL puts after one.
var escapes = map[byte]byte{'0': 0, 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}

func (t *textRows) Read() ([]string, error) {
	t.row, t.cell, t.start = t.row[:0], t.cell[:0], t.lines+1
	for escaped, begin := false, t.offset; ; {
		c, err := t.text.ReadByte()
		if errors.Is(err, io.EOF) && t.offset > begin {
			return append(t.row, string(t.cell)), nil
		} else if err != nil {
			return nil, err
		}
		if t.offset++; c == '\n' {
			t.lines++
		}
		switch {
		case escaped:
			if meant, known := escapes[c]; known {
				c = meant
			}
			// \N is NULL, and \. ends the data in a dump.
			if escaped = false; len(t.cell) > 0 || (c != 'N' && c != '.') {
				t.cell = append(t.cell, c)
			}
		case c == '\\':
			escaped = true
		case c == '\t':
			t.row, t.cell = append(t.row, string(t.cell)), t.cell[:0]
		case c != '\n':
			t.cell = append(t.cell, c)
		case len(t.row) == 0 && strings.TrimSpace(string(t.cell)) == "":
			t.cell, t.start, begin = t.cell[:0], t.lines+1, t.offset
		default:
			t.row = append(t.row, string(t.cell))
			return t.row, nil
		}
	}
}

func (t *textRows) FieldPos(int) (line, column int) { return t.start, 1 }
func (t *textRows) InputOffset() int64              { return t.offset }
