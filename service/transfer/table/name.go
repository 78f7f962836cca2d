package table

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// Name reads the name of a kind or a reaction in lower case, which is the only
// case that those have. It is empty if an optional column has none.
func (r *Reader) Name(column int, check func(string) error) (string, error) {
	// A printed null such as None is not read as the default reaction: it more likely means that the member has none.
	if r.absent(column) && !slices.Contains(printedNulls, r.cell(column)) {
		return "", nil
	}
	name := strings.ToLower(r.cell(column))
	if name == "" {
		return "", r.fault(column, errors.New("the cell is empty; "+r.leaveOut(column)))
	}
	return name, r.fault(column, check(name))
}

// Tags reads a list of tags, and gives them sorted and without repeats.
func (r *Reader) Tags(column int) ([]string, error) {
	cell := r.cell(column)
	if r.absent(column) {
		return nil, nil
	}
	if garbled(cell) {
		return nil, r.fault(column, garbledError(cell))
	}
	tags, err := splitList(cell)
	if err != nil {
		return nil, r.fault(column, err)
	}
	for i := range tags {
		// A no-break space comes from pasting, and would make a second tag that looks like the first.
		tags[i] = strings.TrimSpace(strings.ReplaceAll(tags[i], "\u00a0", " "))
	}
	tags, err = model.CleanTags(slices.DeleteFunc(tags, func(tag string) bool { return tag == "" }))
	return tags, r.fault(column, err)
}

// splitList reads a cell that is not empty. A NULL in an array gives an empty item.
func splitList(cell string) (items []string, err error) {
	const advice = `write the list in JSON, as ["go","sql"]`
	switch cell[0] {
	case '{':
		var array []sql.NullString
		if pq.Array(&array).Scan(cell) != nil {
			return nil, fmt.Errorf("%.60q is not a PostgreSQL array; %s", cell, advice)
		}
		for _, item := range array {
			items = append(items, item.String)
		}
		return items, nil
	case '[':
		if items, ok := splitJSON(cell); ok {
			return items, nil
		}
		return nil, fmt.Errorf("%.60q is not a JSON array of strings or numbers; %s", cell, advice)
	}

	separators := slices.DeleteFunc([]rune(",;|"), func(separator rune) bool { return !strings.ContainsRune(cell, separator) })
	if len(separators) > 1 {
		return nil, fmt.Errorf("%.60q could be split at %q or at %q; %s", cell, separators[0], separators[1], advice)
	}
	lines, err := newCSV(strings.NewReader(cell), append(separators, ',')[0]).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%.60q has a double quote out of place; %s", cell, advice)
	}
	return slices.Concat(lines...), nil
}

func splitJSON(cell string) (items []string, ok bool) {
	// Python prints a list with single quotes.
	if !strings.ContainsAny(cell, `"\`) {
		cell = strings.ReplaceAll(cell, "'", `"`)
	}
	var array []json.RawMessage
	if json.Unmarshal([]byte(cell), &array) != nil {
		return nil, false
	}
	for _, raw := range array {
		var item string
		if json.Unmarshal(raw, &item) != nil {
			if json.Unmarshal(raw, new(json.Number)) != nil {
				return nil, false
			}
			item = string(raw)
		}
		items = append(items, item)
	}
	return items, true
}
