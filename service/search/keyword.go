package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

// MaxKeywordLength is the most characters in a keyword, once it is normalized.
const MaxKeywordLength = 100

// Keyword is a search term in its one spelling. The stores rely on it holding
// no NUL or newline, so only ParseKeyword makes one.
type Keyword string

// ParseKeyword normalizes text. A Keyword parses as itself.
func ParseKeyword(text string) (Keyword, error) { return parse("keyword", text) }

// parse normalizes text, which its errors call what.
func parse(what, text string) (Keyword, error) {
	if !utf8.ValidString(text) {
		return "", model.Invalidf("the %s is not valid UTF-8", what)
	}
	text = model.SpellKeyword(text)
	switch length := utf8.RuneCountInString(text); {
	case length == 0:
		return "", model.Invalidf("the %s is missing or empty", what)
	case length > MaxKeywordLength:
		return "", model.Invalidf("the %s has %d characters; the limit is %d", what, length, MaxKeywordLength)
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", model.Invalidf("the %s %q holds a control character", what, text)
	}
	return Keyword(text), nil
}
