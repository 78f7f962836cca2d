package search

import (
	"unicode"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

// ParsePrefix normalizes what has been typed of a keyword. An empty one matches all.
func ParsePrefix(text string) (model.KeywordPrefix, error) {
	if utf8.ValidString(text) && model.SpellKeyword(text) == "" {
		return nil, nil
	}
	keyword, err := parse("prefix", text)
	if err != nil {
		return nil, err
	}
	typed := string(keyword)
	if end, _ := utf8.DecodeLastRuneInString(text); unicode.IsSpace(end) {
		return model.KeywordPrefix{oneStart(typed, ' ')}, nil // The last word is whole, so "new " does not find "newton".
	}
	last, size := utf8.DecodeLastRuneInString(typed)
	stem := typed[:len(typed)-size]
	switch {
	case last == 'ς':
		return model.KeywordPrefix{starts(stem, 'ς', 'σ')}, nil // The word may go on.
	case unicode.Is(unicode.Hangul, last):
		return hangulStarts(stem, last), nil
	}
	return model.KeywordPrefix{oneStart(stem, last)}, nil
}

// starts picks the keywords in which stem is followed by a character from first to last.
func starts(stem string, first, last rune) model.KeywordRange {
	return model.KeywordRange{First: stem + string(first), Last: stem + string(last)}
}

func oneStart(stem string, next rune) model.KeywordRange { return starts(stem, next, next) }
