package table

import (
	"cmp"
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

// Reaction is Name for a reaction, which may be an emoji.
func (r *Reader) Reaction(column int) (string, error) {
	// Some emoji are letters that have a lower case.
	if name, err := model.ParseReaction(r.cell(column)); err == nil && model.IsEmoji(name) {
		return name, nil
	}
	if cell := r.cell(column); garbled(cell) {
		return "", r.fault(column, garbledError(cell))
	}
	return r.Name(column, func(name string) error {
		_, err := model.ParseReaction(name)
		return err
	})
}

// Target reads a target as question:1, or else by its id alone if kind is not empty. It is zero if the row has none.
func (r *Reader) Target(column int, kind model.Kind) (model.Target, error) {
	id, err := r.ID(column, cmp.Or(string(kind), "parent"))
	if err != nil || id == "" {
		return model.Target{}, err
	}
	if kind != "" {
		return model.Target{Kind: kind, ID: id}, nil
	}
	name, rest, found := strings.Cut(id, ":")
	if !found {
		return model.Target{}, r.fault(column, fmt.Errorf("%.60q has no kind; write it as question:1, or give --set %s_kind=question", id, r.columns[column].Name))
	}
	target, err := model.ParseTarget(strings.ToLower(strings.TrimSpace(name)) + ":" + strings.TrimSpace(rest))
	return target, r.fault(column, err)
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
