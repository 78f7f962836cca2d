package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/likelock/likelock/service/model"
)

// MaxKeywordLength is the most characters in a keyword, once it is normalized.
const MaxKeywordLength = 100

// Keyword is a search term in its one spelling. The stores rely on it holding
// no NUL or newline, so only ParseKeyword makes one.
type Keyword string

// ParseKeyword normalizes text. A Keyword parses as itself.
//
// NFKC is not used for the folding: it would also turn ㅋㅋ into other letters, and x² into x2.
func ParseKeyword(text string) (Keyword, error) {
	if !utf8.ValidString(text) {
		return "", model.InvalidError("the keyword is not valid UTF-8")
	}
	// Folding and lower-casing can each bring together a letter and a mark that compose.
	text = norm.NFC.String(strings.Map(foldWidth, text))
	text = norm.NFC.String(strings.ToLower(text))
	text = strings.Join(strings.Fields(text), " ")
	switch length := utf8.RuneCountInString(text); {
	case length == 0:
		return "", model.InvalidError("the keyword is missing or empty")
	case length > MaxKeywordLength:
		return "", model.Invalidf("the keyword has %d characters; the limit is %d", length, MaxKeywordLength)
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", model.Invalidf("the keyword %q holds a control character", text)
	}
	return Keyword(text), nil
}

// foldWidth narrows full-width Latin letters and digits, and drops zero-width
// spaces. The two joiners stay: they spell emoji, and words in Persian and Hindi.
func foldWidth(r rune) rune {
	switch {
	case r == '\u200b', r == '\u2060', r == '\ufeff':
		return -1
	case '０' <= r && r <= '９', 'Ａ' <= r && r <= 'Ｚ', 'ａ' <= r && r <= 'ｚ':
		return r - ('Ａ' - 'A')
	default:
		return r
	}
}
