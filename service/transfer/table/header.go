package table

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxTitleLines is how far down the header may be.
const maxTitleLines = 100

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;\t|])`)

// header is one line, read with one separator.
type header struct {
	line      int
	separator rune
	// titles counts the lines above it that are not empty.
	titles int
	// names has the cells folded.
	cells, names []string
	// width also counts the columns at the end that have no name.
	width int
	// positions has each column's place in cells, or -1.
	positions []int
	found     int
	missing   []Column
	repeated  string
	// replaced names the columns that others take the place of.
	replaced []string
}

// findHeader reads up to and including the first line that names the columns.
func findHeader(text *bufio.Reader, columns []Column, options Options) (header, error) {
	var nearest header
	separators, titles := ",;\t|", 0
	if options.Format == Text {
		separators = "\t"
	}
	for number := 1; number <= maxTitleLines; number++ {
		raw, err := text.ReadSlice('\n')
		line := strings.TrimSuffix(string(raw), "\n")
		if err := checkText(number, line, err); err != nil {
			return header{}, err
		}
		if declared := separatorLine.FindStringSubmatch(line); declared != nil {
			separators = declared[1]
			continue
		}

		var best header
		for _, separator := range separators {
			if h := newHeader(options.Format.firstRow(line, separator), separator, columns, options); h.beats(best) {
				best = h
			}
		}
		if best.line, best.titles = number, titles; strings.TrimSpace(line) != "" {
			titles++
		}
		switch {
		case best.found > 0 && len(best.missing) == 0 && best.repeated != "":
			return header{}, LineError{number, fmt.Errorf("two columns are named %q; rename or remove one", best.repeated)}
		case best.found > 0 && len(best.missing) == 0:
			return best, best.checkNotData()
		case best.beats(nearest):
			nearest = best
		}
		if err != nil {
			break
		}
	}
	return header{}, nearest.explain(options)
}

// checkNotData refuses a row of data that was found because --column gave
// numbers, and the row happens to hold them. Only pandas numbers its headers, from 0.
func (h header) checkNotData() error {
	for _, at := range h.positions {
		if at >= 0 && !isNumber(h.cells[at]) {
			return nil
		}
	}
	if first := slices.Index(h.cells, "0"); h.titles == 0 && first >= 0 && slices.Equal(h.cells[first:], numbers(0, len(h.cells)-first)) {
		return nil
	}
	return LineError{h.line, fmt.Errorf("%.200q looks like a row of data, not a header; give --no-header, which names the columns 1, 2 and so on", strings.Join(h.cells, ", "))}
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func numbers(first, count int) []string {
	list := make([]string, count)
	for i := range list {
		list[i] = strconv.Itoa(first + i)
	}
	return list
}

// firstSeparator finds the first separator that is not between quotes.
var firstSeparator = regexp.MustCompile(`^(?:"[^"]*"|[^",;|])*([,;|])`)

// numberColumns makes a header for a file that has none, from the width of its first row. It consumes no text.
func numberColumns(text *bufio.Reader, columns []Column, options Options) (header, error) {
	peeked, err := text.Peek(maxLineBytes)
	start := strings.TrimLeft(string(peeked), " \r\n")
	line, _, _ := strings.Cut(start, "\n")
	if err := checkText(1, line, err); err != nil {
		return header{}, err
	}
	separator := '\t'
	if found := firstSeparator.FindStringSubmatch(line); found != nil && options.Format != Text && !strings.Contains(line, "\t") {
		separator = rune(found[1][0])
	}
	h := newHeader(numbers(1, len(options.Format.firstRow(start, separator))), separator, columns, options)
	switch {
	case h.width == 0:
		return header{}, errEmpty
	case len(h.missing) > 0:
		return header{}, fmt.Errorf("the first row, %.200q, has the columns 1 to %d; name the one to use with --column %s=NUMBER", line, h.width, h.missing[0].Name)
	}
	return h, nil
}

// checkText recognises what is not a table in text at all.
func checkText(number int, line string, readErr error) error {
	switch {
	case strings.HasPrefix(line, "PK\x03\x04"):
		return errors.New("this is an Excel workbook or a zip archive; save or unpack it as CSV")
	case strings.ContainsRune(line, 0):
		return LineError{number, errors.New("this is not text in the encoding given; " +
			"unpack a compressed file, save a workbook as CSV, or give --encoding, such as utf-16le")}
	case strings.Contains(strings.TrimSpace(line), "\r") && !strings.Contains(line, "\r\\"):
		return errors.New("the lines end in a carriage return alone, which --format text does not allow; save the table as CSV")
	case number == 1 && strings.HasPrefix(line, `{"`):
		return errors.New("this is JSON, not CSV; for what likelock export printed, the kind is backup")
	case errors.Is(readErr, bufio.ErrBufferFull):
		return LineError{number, fmt.Errorf("a line of over %d KiB cannot be a header or a title", maxLineBytes>>10)}
	case errors.Is(readErr, io.EOF):
		return nil
	}
	return readErr
}

func newHeader(cells []string, separator rune, columns []Column, options Options) header {
	h := header{separator: separator, width: len(cells), cells: trim(cells)}
	for _, cell := range h.cells {
		h.names = append(h.names, Fold(cell))
	}
	for _, column := range columns {
		h.replaced = append(h.replaced, h.replacedFor(column, columns, options)...)
	}
	for _, column := range columns {
		name := h.nameOf(column, options)
		if name == "" {
			h.positions = append(h.positions, -1)
			continue
		}
		at := slices.Index(h.names, name)
		h.positions = append(h.positions, at)
		if at >= 0 {
			h.found++
			if slices.Contains(h.names[at+1:], name) {
				h.repeated = h.cells[at]
			}
		} else if !column.Optional || column.Header != "" {
			h.missing = append(h.missing, column)
		}
	}
	return h
}

// replacedFor settles a column's Replaces. It gives either those columns, or else the column itself.
func (h header) replacedFor(column Column, columns []Column, options Options) []string {
	if len(column.Replaces) == 0 {
		return nil
	}
	given := func(c Column) bool { return c.Header != "" || c.Value != "" }
	usual := columns[slices.IndexFunc(columns, func(c Column) bool { return c.Name == column.Replaces[0] })]
	if !given(usual) && (given(column) || (h.nameOf(column, options) != "" && !slices.Contains(h.names, Fold(usual.Name)))) {
		return column.Replaces
	}
	return []string{column.Name}
}

// nameOf gives the folded header to read a column from, or "" if it is not to be read.
func (h header) nameOf(column Column, options Options) string {
	switch {
	case column.Value != "" || slices.Contains(h.replaced, column.Name):
		return ""
	case column.Header != "" || !column.Optional:
		return Fold(cmp.Or(column.Header, column.Name))
	}
	for _, name := range []string{Fold(column.Name), Fold(column.Fallback)} {
		if slices.Contains(h.names, name) && !options.ignores(name) {
			return name
		}
	}
	return ""
}

// Fold makes board_id, "Board ID" and boardId one name.
func Fold(name string) string {
	folded := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-\"`\ufeff", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
	return cmp.Or(folded, name)
}

func (h header) beats(other header) bool {
	return cmp.Or(cmp.Compare(h.found, other.found), cmp.Compare(len(h.cells), len(other.cells))) > 0
}

var errEmpty = errors.New("the file is empty")

func (h header) lacks(name string) error {
	return fmt.Errorf("no column is headed %s among %.200q", name, strings.Join(h.cells, ", "))
}

// explain says what the line that came nearest to a header lacks.
func (h header) explain(options Options) error {
	if len(h.cells) == 0 {
		return errEmpty
	}
	var wanted []string
	for _, column := range h.missing {
		wanted = append(wanted, cmp.Or(column.Header, column.Name))
	}
	advice := fmt.Sprintf("name the one to use with --column %s=HEADER", h.missing[0].Name)
	switch {
	case garbled(strings.Join(h.cells, "")):
		advice = encodingAdvice + "; then " + advice
	case options.Format == Text && h.width == 1:
		advice = "--format text has tabs between its cells"
	case h.found == 0 || isNumber(wanted[0]):
		advice += "; if the file has no header row, also give --no-header"
	case h.missing[0].Name == "kind" || h.missing[0].Name == "count":
		advice += fmt.Sprintf(", or give every row the same with --set %s=VALUE", h.missing[0].Name)
	}
	return LineError{h.line, fmt.Errorf("%w; %s", h.lacks(strings.Join(wanted, " or ")), advice)}
}
