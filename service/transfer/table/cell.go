package table

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

const encodingAdvice = "give the file's --encoding, such as euc-kr or windows-1252"

// garbled says whether text holds bytes that could not be decoded.
func garbled(text string) bool { return strings.ContainsRune(text, utf8.RuneError) }

func garbledError(text string) error {
	return fmt.Errorf("%.60q is not valid UTF-8, or not in the encoding given; %s", text, encodingAdvice)
}

// At gives the present row's cell at a place in the file.
func (r *Reader) At(at int) string {
	if at >= 0 && at < len(r.row) {
		return r.row[at]
	}
	return ""
}

// Cells gives the whole of the present row, which is valid until the next.
func (r *Reader) Cells() []string { return r.row }

func (r *Reader) cell(column int) string {
	return cmp.Or(r.columns[column].Value, r.At(r.header.positions[column]))
}

// fault gives a LineError, unless the value at fault is the same for every row.
func (r *Reader) fault(column int, err error) error {
	if err == nil {
		return nil
	}
	if r.columns[column].Value != "" {
		return fmt.Errorf("--set %s: %w", r.columns[column].Name, err)
	}
	return LineError{r.line, fmt.Errorf("%s: %w", r.columns[column].Name, err)}
}

// absent says whether an optional column has no value in this row.
func (r *Reader) absent(column int) bool {
	cell := r.cell(column)
	return r.columns[column].Optional && (cell == "" || (isNull(cell) && !r.options.LiteralIDs))
}

// ID reads the id of what: a member, or a target of some kind. It is empty if an optional column has none.
func (r *Reader) ID(column int, what string) (string, error) {
	id := r.cell(column)
	if r.absent(column) {
		return "", nil
	}
	if id == "" {
		return "", r.fault(column, fmt.Errorf("the %s id is empty; %s", what, r.leaveOut(column)))
	}
	if garbled(id) {
		return "", r.fault(column, garbledError(id))
	}
	if doubt := r.doubt(column, id); doubt != "" && !r.options.LiteralIDs {
		return "", r.fault(column, fmt.Errorf("%.60q %s (if it really is the id, give --literal-ids)", id, doubt))
	}
	return id, r.fault(column, model.CheckID(what, id))
}

// Keyword reads free text, and gives the spelling that normalize gives it.
// People do search for "null" and "total", so only a tool's spelling of those is refused.
func (r *Reader) Keyword(column int, normalize func(string) (string, error)) (string, error) {
	cell := r.cell(column)
	first, _ := utf8.DecodeRuneInString(cell)
	doubted := !r.options.LiteralIDs && !unicode.IsLower(first)
	const advice = "(if it really is the keyword, give --literal-ids)"
	switch {
	case cell == "":
		return "", r.fault(column, errors.New("the keyword is empty; "+r.leaveOut(column)))
	case garbled(cell):
		return "", r.fault(column, garbledError(cell))
	case doubted && isNull(cell):
		return "", r.fault(column, fmt.Errorf("%q stands for a missing value; %s %s", cell, r.leaveOut(column), advice))
	case doubted && IsTotal(cell):
		return "", r.fault(column, fmt.Errorf("%q looks like a row of totals; remove it %s", cell, advice))
	}
	keyword, err := normalize(cell)
	return keyword, r.fault(column, err)
}

// Time reads a time, which is zero if the row has none.
func (r *Reader) Time(column int) (time.Time, error) {
	cell := r.cell(column)
	if Missing(cell) {
		return time.Time{}, nil
	}
	at, err := r.options.Dates.Parse(cell)
	c := r.columns[column]
	if err != nil && c.Header == "" && c.Fallback != "" && Fold(r.Header(column)) == Fold(c.Fallback) {
		err = fmt.Errorf("%w (it is read from %[2]s, unless you give --ignore-column %[2]s)", err, c.Fallback)
	}
	return at, r.fault(column, err)
}

// Count reads a whole number from 0 to most, which is 0 if an optional column has none.
func (r *Reader) Count(column int, most int64) (int64, error) {
	cell := r.cell(column)
	if r.columns[column].Optional && (cell == "" || isNull(cell)) {
		return 0, nil
	}
	n, err := parseCount(cell, r.header.separator)
	if errors.Is(err, strconv.ErrRange) || n > most {
		err = fmt.Errorf("%.60q is over the limit of %d", cell, most)
	}
	return n, r.fault(column, err)
}
