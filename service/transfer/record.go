package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
)

// maxCount is the highest count in a backup. It leaves room for any that a
// table has set to have grown, and for all to go on growing.
const maxCount = 1 << 53

// record is one line of a backup.
type record map[string]json.RawMessage

// parse replaces r's fields with those of line.
func (r record) parse(line []byte) error {
	clear(r)
	if !utf8.Valid(line) { // encoding/json would repair it in silence.
		return errors.New("the line is not valid UTF-8")
	}
	if json.Unmarshal(line, &r) != nil {
		return errors.New("the line is not a whole JSON object")
	}
	return nil
}

// text is a field that is a string, or else empty.
func (r record) text(name string) string {
	var text string
	_ = json.Unmarshal(r[name], &text) // The caller refuses an empty one.
	return text
}

// appendRow checks r against its type in a version of the format, and appends it as a line of cells
// between tabs. No value holds a tab or a newline, and an empty cell is null or no group.
func (r record) appendRow(row []byte, t postgres.RecordType, version int) ([]byte, error) {
	known := 1 // Each record has a type.
	for _, field := range t.Fields {
		cell := field.Default
		if field.Since <= version {
			var err error
			if cell, err = r.cell(field, t); err != nil {
				return nil, fmt.Errorf("%s: %w", field.Name, err)
			}
			known++
		}
		row = append(append(row, cell...), '\t')
	}
	if len(r) != known {
		return nil, fmt.Errorf("it has a field that is not part of a %s", t.Name)
	}
	row[len(row)-1] = '\n'
	return row, nil
}

var optionalFields = []postgres.FieldType{postgres.OptionalIDField, postgres.OptionalTargetField, postgres.OptionalTimeField}

func (r record) cell(field postgres.Field, t postgres.RecordType) (string, error) {
	raw, found := r[field.Name]
	switch {
	case !found:
		return "", errors.New("the field is missing")
	case slices.Contains(optionalFields, field.Type) && string(raw) == "null":
		return "", nil
	case field.Type == postgres.NumberField:
		if _, err := strconv.ParseFloat(string(raw), 64); err != nil {
			return "", fmt.Errorf("%.60s is not a number", raw)
		}
		return string(raw), nil
	case field.Type == postgres.CountField:
		// A like count is worked out again, so a damaged one need not stop a restore.
		n, err := strconv.ParseInt(string(raw), 10, 64)
		if err != nil || (field.Name != "like_count" && (n < 0 || n >= maxCount)) {
			return "", fmt.Errorf("%.60s is not a whole number from 0 to %d", raw, int64(maxCount-1))
		}
		return string(raw), nil
	case field.Type == postgres.BoolField:
		if text := string(raw); text != "true" && text != "false" {
			return "", fmt.Errorf("%.60s is not true or false", raw)
		}
		return string(raw), nil
	case field.Type == postgres.TagsField:
		return tagsCell(raw)
	case raw[0] != '"':
		return "", fmt.Errorf("%.60s is not a string", raw)
	case field.Type == postgres.TextField:
		return string(raw), model.CheckReason(r.text(field.Name))
	}
	return textCell(r.text(field.Name), field, t)
}

// tagsCell turns a list in JSON into an array of PostgreSQL.
func tagsCell(raw json.RawMessage) (string, error) {
	var tags []string
	if json.Unmarshal(raw, &tags) != nil || tags == nil {
		return "", fmt.Errorf("%.60s is not a list of strings", raw)
	}
	tags, err := model.CleanTags(tags)
	if err != nil {
		return "", err
	}
	array, err := append(pq.StringArray{}, tags...).Value()
	return fmt.Sprint(array), err
}

// timeLayouts are RFC 3339, and the shorter zones that a script or a database writes in its place.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"}

func timeCell(text string) (string, error) {
	for _, layout := range timeLayouts {
		at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if at = at.UTC(); err == nil && at.Year() >= 1 && at.Year() <= 9999 {
			return at.Format(time.RFC3339Nano), nil
		}
	}
	return "", fmt.Errorf("%.60q is not a time in RFC 3339", text)
}

func textCell(text string, field postgres.Field, t postgres.RecordType) (string, error) {
	switch field.Type {
	case postgres.KindField:
		return text, model.CheckKind(text)
	case postgres.ReactionField:
		return model.ParseReaction(text)
	case postgres.DefinedField:
		return text, model.CheckReaction("reaction", text)
	case postgres.GroupField:
		if text == "" {
			return "", nil
		}
		return text, model.CheckReaction("group", text)
	case postgres.OptionalTargetField:
		_, err := model.ParseTarget(text)
		return text, err
	case postgres.StateField:
		_, err := model.ParseState(text)
		return text, err
	case postgres.TimeField, postgres.OptionalTimeField:
		return timeCell(text)
	case postgres.KeywordField:
		// Not the whole rule for keywords, which a release may tighten without orphaning older backups.
		if text == "" || utf8.RuneCountInString(text) > search.MaxKeywordLength || strings.ContainsAny(text, "\x00\t\r\n") {
			return "", fmt.Errorf("%.60q is not a keyword", text)
		}
		return text, nil
	default:
		what := strings.TrimSuffix(field.Name, "_id")
		if what == "id" {
			what = t.Name
		}
		return text, model.CheckID(what, text)
	}
}
