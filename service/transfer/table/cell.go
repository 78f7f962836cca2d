package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

const encodingAdvice = "give the file's --encoding, such as euc-kr or windows-1252"

// garbled says whether text holds bytes that could not be decoded.
func garbled(text string) bool { return strings.ContainsRune(text, utf8.RuneError) }

func garbledError(text string) error {
	return fmt.Errorf("%.60q is not valid UTF-8, or not in the encoding given; %s", text, encodingAdvice)
}

// nulls are how database tools write a missing value.
var nulls = []string{"NULL", `\N`, "(null)", "[NULL]", "<null>", "#N/A"}

// totals are how spreadsheets label a row that adds up the others.
var totals = []string{"Total", "Totals", "Grand Total", "Sum", "Summe", "Ergebnis", "Gesamtergebnis", "합계", "총합계"}

func isNull(cell string) bool { return spelledAs(cell, nulls) }

func spelledAs(cell string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(cell) == len(word) && strings.EqualFold(cell, word) })
}

func (r *Reader) cell(column int) string {
	if at := r.header.positions[column]; at >= 0 && at < len(r.row) {
		return r.row[at]
	}
	return ""
}

func (r *Reader) fault(column int, err error) error {
	if err == nil {
		return nil
	}
	return LineError{r.line, fmt.Errorf("%s: %w", r.columns[column].Name, err)}
}

// mangled is a whole number as a spreadsheet shows it, or a spreadsheet's error.
var mangled = regexp.MustCompile(`^(-?\d+([.,]\d+)?[Ee]\+\d+|\d+[.,]00?|\d{1,3}(,\d{3})+|#(REF!|VALUE!|NAME\?|#+))$`)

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
	if garbled(id) {
		return "", r.fault(column, garbledError(id))
	}
	if doubt := r.doubt(column, id); doubt != "" && !r.options.LiteralIDs {
		return "", r.fault(column, fmt.Errorf("%.60q %s (if it really is the id, give --literal-ids)", id, doubt))
	}
	return id, r.fault(column, model.CheckID(what, id))
}

// doubt says why id is more likely a tool's work than the application's.
func (r *Reader) doubt(column int, id string) string {
	switch {
	case column == 0 && spelledAs(id, totals):
		return "looks like a row of totals; remove it"
	case isNull(id):
		return "stands for a missing value; remove the row"
	case strings.ContainsAny(id, ".,+#") && mangled.MatchString(id):
		return "is a number that a spreadsheet has reformatted; save the column as text, from the original"
	case strings.HasPrefix(id, `="`):
		return "is a spreadsheet formula; save its value"
	case r.header.separator == '\t' && strings.Contains(id, `\\`):
		return "has a backslash that COPY or mysql may have doubled; save the table as CSV"
	case r.header.width == 1 && strings.Contains(id, ";"):
		return "looks like several cells under a header of one"
	}
	return ""
}

// Time reads a time, which is zero if the row has none.
func (r *Reader) Time(column int) (time.Time, error) {
	cell := r.cell(column)
	// MySQL has a date of zeros for none.
	if cell == "" || isNull(cell) || strings.HasPrefix(cell, "0000-00-00") {
		return time.Time{}, nil
	}
	at, err := r.options.Dates.Parse(cell)
	return at, r.fault(column, err)
}

// Count reads a whole number from 0 to most, which is 0 if the row has none.
func (r *Reader) Count(column int, most int64) (int64, error) {
	cell := r.cell(column)
	if cell == "" || isNull(cell) {
		return 0, nil
	}
	n, err := parseCount(cell, r.header.separator)
	if errors.Is(err, strconv.ErrRange) || n > most {
		err = fmt.Errorf("%.60q is over the limit of %d", cell, most)
	}
	return n, r.fault(column, err)
}

var (
	// The grouped forms come first, or 1,000 would be 1 with three decimals.
	wholeNumber = regexp.MustCompile(`^\+?(\d{1,3}(?:,\d{3})+|\d{1,3}(?:\.\d{3})+|\d{1,3}(?:[\p{Zs}'’]\d{3})+|\d+)(?:[.,]0+)?$`)
	oneMark     = regexp.MustCompile(`^\+?\d{1,3}([.,])\d{3}$`)
	nonDigits   = regexp.MustCompile(`\D`)
)

func parseCount(cell string, separator rune) (int64, error) {
	if n, err := strconv.ParseInt(cell, 10, 64); err == nil && n >= 0 {
		return n, nil
	}
	// Spreadsheets separate with semicolons where the comma is the decimal mark.
	if mark := oneMark.FindStringSubmatch(cell); mark != nil && (mark[1] == ".") != (separator == ';') {
		return 0, fmt.Errorf("%q may be thousands or a fraction; write it with digits only", cell)
	}
	parts := wholeNumber.FindStringSubmatch(cell)
	if parts == nil {
		return 0, fmt.Errorf("%.60q is not a whole number of 0 or more, written out in digits", cell)
	}
	return strconv.ParseInt(nonDigits.ReplaceAllString(parts[1], ""), 10, 64)
}
