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

// Extra is a column of the file that is not read.
type Extra struct {
	Header string
	// At is its place, for Reader.At.
	At int
	// Filtered says that a condition tests it.
	Filtered bool
	// Settled says that the user has named the values to take, or has said that it does not matter.
	Settled bool
}

// Extras lists the columns that have a header and are not read.
func (r *Reader) Extras() (extras []Extra) {
	for at, header := range r.header.cells {
		if header != "" && !slices.Contains(r.header.positions, at) {
			f := r.filters[at]
			extras = append(extras, Extra{header, at, f != nil, (f != nil && len(f.wanted) > 0) || r.options.ignores(header)})
		}
	}
	return extras
}

func (o Options) ignores(header string) bool {
	return slices.ContainsFunc(o.Ignore, func(name string) bool { return Fold(name) == Fold(header) })
}

// checkNames fails if a flag names a column that the file lacks, or sets one that it has.
func (r *Reader) checkNames() error {
	for _, name := range r.options.Ignore {
		if !slices.Contains(r.header.names, Fold(name)) {
			return fmt.Errorf("--ignore-column: %w", r.header.lacks(name))
		}
	}
	for _, extra := range r.Extras() {
		for _, column := range r.columns {
			if column.Value != "" && Fold(extra.Header) == Fold(column.Name) && !extra.Filtered && !extra.Settled {
				return fmt.Errorf("--set: the file has a column %q; to overrule it, also give --ignore-column %s", extra.Header, column.Name)
			}
		}
	}
	return nil
}
