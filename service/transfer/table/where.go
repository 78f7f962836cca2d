package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/width"
)

// Condition is a test of one cell that a row must pass.
type Condition struct {
	// Column is a header of the file, or the name of a column that is read.
	Column, Value string
	Negated       bool
}

// ParseCondition reads COLUMN=VALUE or COLUMN!=VALUE.
func ParseCondition(text string) (Condition, error) {
	column, value, found := strings.Cut(text, "=")
	column, negated := strings.CutSuffix(column, "!")
	if column = strings.TrimSpace(column); !found || column == "" || strings.HasPrefix(value, "=") {
		return Condition{}, errors.New("want COLUMN=VALUE or COLUMN!=VALUE")
	}
	return Condition{Column: column, Value: strings.TrimSpace(value), Negated: negated}, nil
}

// filter is all of the conditions on one cell. It must equal one of wanted, if there are any, and none of unwanted.
type filter struct {
	at               int
	wanted, unwanted []string
	// exact is set for ids, in which case and spelling matter.
	exact bool
}

func (r *Reader) addFilters() error {
	for _, condition := range r.options.Where {
		at, err := r.find(condition.Column)
		if err != nil {
			return fmt.Errorf("--where: %w", err)
		}
		f := r.filters[at]
		if f == nil {
			column := slices.Index(r.header.positions, at)
			f = &filter{at: at, exact: column >= 0 && strings.HasSuffix(r.columns[column].Name, "id")}
			r.filters[at] = f
		}
		if value := f.spelling(condition.Value); condition.Negated {
			f.unwanted = append(f.unwanted, value)
		} else {
			f.wanted = append(f.wanted, value)
		}
	}
	return nil
}

// find gives the place of the one column with this header or, failing that, of the one that is read under this name.
func (r *Reader) find(name string) (int, error) {
	at := slices.Index(r.header.names, Fold(name))
	if at >= 0 && slices.Contains(r.header.names[at+1:], Fold(name)) {
		return 0, fmt.Errorf("two columns are named %q; rename or remove one", name)
	}
	for i, column := range r.columns {
		if at < 0 && Fold(column.Name) == Fold(name) {
			at = r.header.positions[i]
		}
	}
	if at < 0 {
		return 0, r.header.lacks(name)
	}
	return at, nil
}

func (f *filter) spelling(text string) string {
	if f.exact {
		return text
	}
	return Plain(text)
}

func (f *filter) passes(cell string) bool {
	value := f.spelling(cell)
	matches := func(asked string) bool { return asked == value || (asked == "" && Missing(cell)) }
	return (len(f.wanted) == 0 || slices.ContainsFunc(f.wanted, matches)) && !slices.ContainsFunc(f.unwanted, matches)
}

var paddedNumber = regexp.MustCompile(`^\+?(-?\d+)(?:[.,]00?)?(?:e\+0+)?$`)

// Plain gives one spelling to what tools write in several: it has lower case,
// 1 and 0 for true and false, and whole numbers without a plus or decimals.
func Plain(cell string) string {
	switch cell = strings.ToLower(strings.Replace(width.Fold.String(cell), "−", "-", 1)); cell {
	case "true", "t", "wahr", "\x01":
		return "1"
	case "false", "f", "falsch", "\x00":
		return "0"
	}
	if strings.ContainsAny(cell, "+.,") {
		return paddedNumber.ReplaceAllString(cell, "$1")
	}
	return cell
}
