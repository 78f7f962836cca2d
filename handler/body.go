package handler

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

// decode reads the body, a JSON object, into a struct. An empty body leaves that as it is.
func (call *call) decode(into any) error { return decodeObject(call.body, into) }

func decodeObject(body []byte, into any) error {
	if !utf8.Valid(body) {
		return model.InvalidError("the body is not valid UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.As(err, new(model.InvalidError)):
		return err
	case errors.As(err, &mismatch) && mismatch.Field == "":
		return model.Invalidf("the body must be a JSON object, not a JSON %s", mismatch.Value)
	case errors.As(err, &mismatch):
		return model.Invalidf("%s may not be a JSON %s%s", mismatch.Field, mismatch.Value, jsonWanted[mismatch.Type.Kind()])
	case err != nil:
		return model.Invalidf("the body is not the JSON expected: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimLeft(body[decoder.InputOffset():], " \t\r\n")) > 0:
		return model.InvalidError("the body goes on after its JSON object")
	}
	return nil
}

// jsonWanted ends the error for a field of the wrong type.
var jsonWanted = map[reflect.Kind]string{
	reflect.Bool: "; it must be true or false", reflect.Float64: "; it must be a number", reflect.String: "; it must be a string",
}

var integer = regexp.MustCompile(`^-?[0-9]+$`)

// decodeID reads the field name, which holds an id of the sort that what names: a
// string, or an integer read digit for digit. It gives nil if the field is
// absent, and the empty string if it is null.
func decodeID(raw json.RawMessage, name, what string) (*string, error) {
	id := new(string)
	switch {
	case raw == nil:
		return nil, nil
	case string(raw) == "null":
		return id, nil
	case raw[0] == '"' && !bytes.ContainsRune(raw, '\\'): // The decoder has found it to be a whole string.
		*id = string(raw[1 : len(raw)-1])
	case integer.Match(raw):
		*id = string(raw)
	case json.Unmarshal(raw, id) != nil:
		return nil, model.Invalidf("%s must be a string or an integer, not %.40s", name, raw)
	}
	return id, model.CheckID(what, *id)
}

// requireID is decodeID for a field that must have one.
func requireID(raw json.RawMessage, name, what string) (string, error) {
	id, err := decodeID(raw, name, what)
	if err == nil && (id == nil || *id == "") {
		return "", model.Invalidf(`the body must name the %s, as in {%q:"5"}`, what, name)
	}
	if err != nil {
		return "", err
	}
	return *id, nil
}

// parseTime reads the field or parameter name. PostgreSQL stores microseconds, so it keeps no more.
func parseTime(name, text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if at = at.UTC(); err != nil || at.Unix() <= 0 || at.Year() > 9999 {
		return time.Time{}, model.Invalidf("%s must be a time in RFC 3339 after 1970 began, such as 2026-12-01T00:00:00Z, not %.40q", name, text)
	}
	return at.Truncate(time.Microsecond), nil
}
