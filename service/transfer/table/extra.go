package table

import (
	"fmt"
	"slices"
)

// Extra is a column of the file that is not read.
type Extra struct {
	Header string
	// At is its place, for Reader.At.
	At int
	// Filtered says that a condition tests it, and Ignored that the user has said that it does not matter.
	Filtered, Ignored bool
	// Settled says that the user has named the values to take, or that it is Ignored.
	Settled bool
}

// Extras lists the columns that have a header and are not read.
func (r *Reader) Extras() (extras []Extra) {
	for at, header := range r.header.cells {
		if header != "" && !slices.Contains(r.header.positions, at) {
			extras = append(extras, r.describe(at))
		}
	}
	return extras
}

// Describe says what the flags say of the column with this header, which must be one that Header gave.
func (r *Reader) Describe(header string) Extra {
	return r.describe(slices.Index(r.header.cells, header))
}

func (r *Reader) describe(at int) Extra {
	header, f := r.header.cells[at], r.filters[at]
	extra := Extra{Header: header, At: at, Filtered: f != nil, Ignored: r.options.ignores(header)}
	extra.Settled = extra.Ignored || (f != nil && len(f.wanted) > 0)
	return extra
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
