package model

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxIDBytes is the length of the longest id.
const MaxIDBytes = 255

// CheckID fails unless id is valid. what names the id in the error, such as "member", "tag" or
// a kind. The stores rely on an id holding no NUL, tab or newline.
func CheckID(what, id string) error {
	first, _ := utf8.DecodeRuneInString(id)
	last, _ := utf8.DecodeLastRuneInString(id)
	switch {
	case id == "":
		return Invalidf("the %s id is empty", what)
	case len(id) > MaxIDBytes:
		return Invalidf("the %s id has %d bytes; the limit is %d", what, len(id), MaxIDBytes)
	case !utf8.ValidString(id):
		return Invalidf("the %s id %q is not valid UTF-8", what, id)
	case strings.ContainsFunc(id, unicode.IsControl):
		return Invalidf("the %s id %q holds a control character", what, id)
	case unicode.IsSpace(first) || unicode.IsSpace(last):
		return Invalidf("the %s id %q starts or ends with a space", what, id)
	case id == "." || id == "..":
		return Invalidf("the %s id may not be %q", what, id)
	}
	return nil
}
