package handler

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"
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
		return model.Invalidf("%s may not be a JSON %s", mismatch.Field, mismatch.Value)
	case err != nil:
		return model.Invalidf("the body is not the JSON expected: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimLeft(body[decoder.InputOffset():], " \t\r\n")) > 0:
		return model.InvalidError("the body goes on after its JSON object")
	}
	return nil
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
	case integer.Match(raw):
		*id = string(raw)
	case json.Unmarshal(raw, id) != nil:
		return nil, model.Invalidf("%s must be a string or an integer, not %.40s", name, raw)
	}
	return id, model.CheckID(what, *id)
}
