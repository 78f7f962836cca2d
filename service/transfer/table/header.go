package table

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	cells     []string
	// width also counts the columns at the end that have no name.
	width int
	// positions has each column's place in cells, or -1.
	positions []int
	found     int
	missing   []Column
	repeated  string
}

// findHeader reads up to and including the first line that names the columns.
func findHeader(text *bufio.Reader, columns []Column) (header, error) {
	var nearest header
	separators := ",;\t|"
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
			if h := readHeader(line, separator, columns); h.beats(best) {
				best = h
			}
		}
		best.line = number
		switch {
		case best.found > 0 && len(best.missing) == 0 && best.repeated != "":
			return header{}, LineError{number, fmt.Errorf("two columns are named %q; rename or remove one", best.repeated)}
		case best.found > 0 && len(best.missing) == 0:
			return best, nil
		case best.beats(nearest):
			nearest = best
		}
		if err != nil {
			break
		}
	}
	return header{}, nearest.explain()
}

// checkText recognises what is not a table in text at all.
func checkText(number int, line string, readErr error) error {
	switch {
	case strings.HasPrefix(line, "PK\x03\x04"):
		return errors.New("this is an Excel workbook or a zip archive; save or unpack it as CSV")
	case strings.ContainsRune(line, 0):
		return LineError{number, errors.New("this is not text in the encoding given; " +
			"unpack a compressed file, save a workbook as CSV, or give --encoding, such as utf-16le")}
	case number == 1 && strings.HasPrefix(line, `{"`):
		return errors.New("this is JSON, not CSV; for what likelock export printed, the kind is backup")
	case errors.Is(readErr, bufio.ErrBufferFull):
		return LineError{number, fmt.Errorf("a line of over %d KiB cannot be a header or a title", maxLineBytes>>10)}
	case errors.Is(readErr, io.EOF):
		return nil
	}
	return readErr
}

func readHeader(line string, separator rune, columns []Column) header {
	reader := newCSV(strings.NewReader(line), separator)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // With lazy quotes, only an empty line fails.
	h := header{separator: separator, width: len(cells), cells: trim(cells)}
	names := make([]string, len(h.cells))
	for i, cell := range h.cells {
		names[i] = fold(cell)
	}
	for _, column := range columns {
		name := fold(cmp.Or(column.Header, column.Name))
		at := slices.Index(names, name)
		h.positions = append(h.positions, at)
		if at >= 0 {
			h.found++
			if slices.Contains(names[at+1:], name) {
				h.repeated = h.cells[at]
			}
		} else if !column.Optional || column.Header != "" {
			h.missing = append(h.missing, column)
		}
	}
	return h
}

// fold makes board_id, "Board ID" and boardId one name.
func fold(name string) string {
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

// explain says what the line that came nearest to a header lacks.
func (h header) explain() error {
	if len(h.cells) == 0 {
		return errors.New("the file is empty")
	}
	var wanted []string
	for _, column := range h.missing {
		wanted = append(wanted, cmp.Or(column.Header, column.Name))
	}
	seen := strings.Join(h.cells, ", ")
	advice := fmt.Sprintf("name the one to use with --column %s=HEADER", h.missing[0].Name)
	if garbled(seen) {
		advice = encodingAdvice + "; then " + advice
	} else if h.found == 0 {
		advice += ", or add a header row (psql: \\copy … csv header)"
	}
	return LineError{h.line, fmt.Errorf("no column is headed %s among %.200q; %s", strings.Join(wanted, " or "), seen, advice)}
}
