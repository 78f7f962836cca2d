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
	// Fallback is the header that is read if there is no Header, and the file has no column of that Name.
	Fallback string
	// Value, if not empty, is the cell of every row, and the file needs no such column.
	Value string
	// Replaces names other columns. They are not read if this one is given by Header or Value, or if the file has it
	// and lacks the first of them. Otherwise this one is not read.
	Replaces []string
	// Seldom says that few files need the column, so that its lack is no sign of a mistake.
	Seldom bool
}

// Options say how a file was written, where the file itself cannot, and which of it to read.
type Options struct {
	// Encoding applies unless there is a byte-order mark. Nil is UTF-8.
	Encoding encoding.Encoding
	Dates    Dates
	// LiteralIDs accepts ids that look like the work of a tool, such as NULL and 1.23E+17.
	LiteralIDs bool
	Format     Format
	// NoHeader says that the first row is data. The columns are then headed 1, 2 and so on.
	NoHeader bool
	// Where has the conditions that a row must meet. Of several values that are asked of one column, one is enough.
	Where []Condition
	// Ignore has the headers of columns that do not matter, whatever they look like.
	Ignore []string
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
	// Skipped counts the titles, rules, totals, footers, repeated headers and rows
	// of empty cells so far. Filtered counts the rows that failed a condition.
	Skipped, Filtered int64
	// OnFiltered, if set, is called while each of the latter is the present row.
	OnFiltered func() error

	options Options
	columns []Column
	header  header
	// filters has the conditions on each place in a row.
	filters map[int]*filter
	text    *rowLimiter
	source  rowSource
	row     []string
	line    int
	// rows counts those of data, and short the ones among them that lack cells at their end.
	rows, short int64
	// lastShort is the line of the last row of data if that was short, or else 0.
	lastShort int
	// begun is set after the first row, and drawn if that was a rule of dashes.
	begun, drawn bool
}

// Open finds the header that has the columns.
func Open(file io.Reader, columns []Column, options Options) (*Reader, error) {
	text, find := bufio.NewReaderSize(decode(file, options), maxLineBytes), findHeader
	if options.NoHeader {
		find = numberColumns
	}
	header, err := find(text, columns, options)
	if err != nil {
		return nil, err
	}
	r := &Reader{
		Skipped: int64(header.titles), options: options, columns: columns, header: header,
		filters: map[int]*filter{}, line: header.line, text: &rowLimiter{text: text},
	}
	r.source = options.Format.rows(r.text, header.separator)
	if err := r.addFilters(); err != nil {
		return nil, err
	}
	return r, r.checkNames()
}

// Header gives the file's header for the column at this position in Open's list, or "" if the file lacks it.
func (r *Reader) Header(column int) string {
	if at := r.header.positions[column]; at >= 0 {
		return r.header.cells[at]
	}
	return ""
}

// Has says whether a column is read, from the file or from its Value.
func (r *Reader) Has(column int) bool { return r.Header(column) != "" || r.columns[column].Value != "" }

// Lacks says whether a column would be read if the file had it, and many files do.
func (r *Reader) Lacks(column int) bool {
	return !r.Has(column) && !r.columns[column].Seldom && !slices.Contains(r.header.replaced, r.columns[column].Name)
}

// Line is where the present row starts in the file.
func (r *Reader) Line() int { return r.line }

// Next moves to the next row of data that meets the conditions. After the last it returns io.EOF.
func (r *Reader) Next() error {
	for {
		r.text.limit = r.source.InputOffset() + maxRowBytes
		row, err := r.source.Read()
		if err != nil {
			return r.explain(err)
		}
		line, _ := r.source.FieldPos(0)
		r.line, r.row, r.lastShort = r.header.line+line, trim(row), 0
		if len(r.row) == 0 || r.decoration() || r.isTotal() {
			r.Skipped++
			continue
		}
		if r.rows++; len(row) < r.header.width {
			r.short, r.lastShort = r.short+1, r.line
		}
		if err := r.checkShape(); err != nil {
			return LineError{r.line, err}
		}
		if r.wanted() {
			return nil
		}
		r.Filtered++
		if r.OnFiltered != nil {
			if err := r.OnFiltered(); err != nil {
				return err
			}
		}
	}
}

func (r *Reader) wanted() bool {
	for _, f := range r.filters {
		if !f.passes(r.At(f.at)) {
			return false
		}
	}
	return true
}

// Passes says whether the present row meets the conditions on one place.
func (r *Reader) Passes(at int) bool {
	f := r.filters[at]
	return f == nil || f.passes(r.At(at))
}

const textAdvice = "if psql or MySQL wrote the file with tabs and without CSV, give --format text"

func (r *Reader) checkShape() error {
	separator := r.header.separator
	if len(r.row) > r.header.width && r.options.Format == Text {
		return fmt.Errorf("the row has %d cells and the table %d columns; if cells are in double quotes, give --format csv", len(r.row), r.header.width)
	} else if len(r.row) > r.header.width {
		return fmt.Errorf("the row has %d cells and the table %d columns; a cell that holds %q needs double quotes around it", len(r.row), r.header.width, separator)
	}
	// In a file that does not quote, the rows between two quotes would vanish into one cell.
	if r.options.Format == Unstated && (separator == '\t' || separator == '|') {
		for _, cell := range r.row {
			if strings.Contains(cell, "\n") && strings.Count(cell, string(separator)) >= r.header.width-1 {
				return errors.New("a double quote starts a cell that seems to hold the next rows; " + textAdvice + "; if it is one cell, give --format csv")
			}
		}
	}
	return nil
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
	return !r.options.NoHeader && slices.Equal(r.row, r.header.cells)
}

// isTotal says whether the row names no target or keyword, and is labelled as a total in a cell that is no id.
func (r *Reader) isTotal() bool {
	key := slices.IndexFunc(r.columns, func(c Column) bool { return c.Name != "kind" })
	if r.cell(key) != "" {
		return false
	}
	for at, cell := range r.row {
		column := slices.Index(r.header.positions, at)
		if IsTotal(cell) && (column < 0 || !strings.HasSuffix(r.columns[column].Name, "id")) {
			return true
		}
	}
	return false
}

func (r *Reader) explain(err error) error {
	var parse *csv.ParseError
	advice := ""
	if r.options.Format == Unstated && r.header.separator == '\t' {
		advice = "; " + textAdvice
	}
	switch {
	case errors.Is(err, errLongRow):
		return fmt.Errorf("the row after line %d has over %d MiB, so a closing quote may be missing%s", r.line, maxRowBytes>>20, advice)
	case errors.As(err, &parse):
		return LineError{r.header.line + parse.StartLine, errors.New(
			`a double quote is out of place or never closed; a cell that holds one is written as "5"" nail"` + advice)}
	case errors.Is(err, io.EOF) && r.lastShort > 0 && r.short == 1 && r.rows > 2 && r.text.last != '\n':
		return LineError{r.lastShort, errors.New("the file ends in the middle of a row, so it seems cut short; if the row is whole, end it with a line break")}
	}
	return err
}
