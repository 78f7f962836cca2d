// Package table reads CSV as database tools and spreadsheets save it, and the
// ids, counts and times in its cells. What could be read in two ways is an
// error that names the line and the way out.
//
// It is not for other programs to import.
package table

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
)

// Column is a column to look for.
type Column struct {
	Name     string
	Optional bool
	// Header is what the file calls it, if not Name. It must then be there.
	Header string
}

// Options say how a file was written, where the file itself cannot.
type Options struct {
	// Encoding applies unless there is a byte-order mark. Nil is UTF-8.
	Encoding encoding.Encoding
	Dates    Dates
	// LiteralIDs accepts ids that look like the work of a tool, such as NULL and 1.23E+17.
	LiteralIDs bool
}

// LineError is a fault in one line of a file.
type LineError struct {
	Line int
	Err  error
}

func (e LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Err) }
func (e LineError) Unwrap() error { return e.Err }

// Reader reads the rows under a table's header.
type Reader struct {
	options Options
	columns []Column
	header  header
	text    *rowLimiter
	csv     *csv.Reader
	row     []string
	line    int
	// begun is set after the first row, and drawn if that was a rule of dashes.
	begun, drawn bool
}

// Open finds the header that has the columns.
func Open(file io.Reader, columns []Column, options Options) (*Reader, error) {
	text := bufio.NewReaderSize(decode(file, options.Encoding), maxLineBytes)
	header, err := findHeader(text, columns)
	if err != nil {
		return nil, err
	}
	r := &Reader{options: options, columns: columns, header: header, line: header.line, text: &rowLimiter{text: text}}
	r.csv = newCSV(r.text, header.separator)
	return r, nil
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t' // It would swallow empty cells.
	return reader
}

// Has says whether the file has the column at this position in Open's list.
func (r *Reader) Has(column int) bool { return r.header.positions[column] >= 0 }

// Ignored lists the headers of the columns that were not asked for.
func (r *Reader) Ignored() []string {
	var ignored []string
	for i, name := range r.header.cells {
		if name != "" && !slices.Contains(r.header.positions, i) {
			ignored = append(ignored, name)
		}
	}
	return ignored
}

// Line is where the present row starts in the file.
func (r *Reader) Line() int { return r.line }

// Next moves to the next row of data. After the last it returns io.EOF.
func (r *Reader) Next() error {
	for {
		r.text.limit = r.csv.InputOffset() + maxRowBytes
		row, err := r.csv.Read()
		if err != nil {
			return r.explain(err)
		}
		line, _ := r.csv.FieldPos(0)
		r.line, r.row = r.header.line+line, trim(row)
		if len(r.row) == 0 || r.decoration() {
			continue
		}
		if len(r.row) > r.header.width {
			return LineError{r.line, fmt.Errorf("the row has %d cells and the header %d; a cell that holds %q needs double quotes around it",
				len(r.row), r.header.width, r.header.separator)}
		}
		return nil
	}
}

// trim takes the padding off each cell, and the empty cells off the end.
func trim(row []string) []string {
	end := 0
	for i := range row {
		if row[i] = strings.TrimSpace(row[i]); row[i] != "" {
			end = i + 1
		}
	}
	return row[:end]
}

// footer is the count that psql, mysql and sqlcmd print under a result, or the end of a Markdown code block.
var footer = regexp.MustCompile(`^(\x60{3}|\(\d+ ?(rows?|rows? affected|Zeilen?|개 행)\)|\d+ rows? in set.*)$`)

// decoration says whether the row is a rule, a footer, or the header again, as
// in files that were joined.
func (r *Reader) decoration() bool {
	first := !r.begun
	r.begun = true
	if first || r.drawn {
		if text := strings.Join(r.row, ""); strings.Contains(text, "--") && strings.Trim(text, "-+: ") == "" {
			r.drawn = true
			return true
		}
	}
	if len(r.row) == 1 {
		return footer.MatchString(r.row[0])
	}
	r.row[0] = strings.TrimPrefix(r.row[0], "\ufeff")
	return slices.Equal(r.row, r.header.cells)
}

func (r *Reader) explain(err error) error {
	var parse *csv.ParseError
	switch {
	case errors.Is(err, errLongRow):
		return fmt.Errorf("the row after line %d has over %d MiB; is a closing quote missing?", r.line, maxRowBytes>>20)
	case errors.As(err, &parse):
		return LineError{r.header.line + parse.StartLine, errors.New(
			`a double quote is out of place or never closed; a cell that holds one is written as "5"" nail"`)}
	}
	return err
}
