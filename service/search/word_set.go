package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

// wordSet is the blocked words at one moment.
type wordSet struct {
	version, stamp string
	words          map[string]bool
	// longest is the length of the longest word, in bytes.
	longest int
}

func newWordSet(list []string) *wordSet {
	s := &wordSet{words: make(map[string]bool, len(list))}
	for _, word := range list {
		word = forMatching(word)
		s.words[word], s.longest = true, max(s.longest, len(word))
	}
	return s
}

var joinersToSpaces = strings.NewReplacer(string(model.Joiner), " ", string(model.NonJoiner), " ")

// forMatching drops the joiners, which could hide a word, and spells every sigma alike.
func forMatching(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case model.Joiner, model.NonJoiner:
			return -1
		case 'ς':
			return 'σ'
		}
		return r
	}, text)
}

// blocks says whether keyword has a blocked word that starts and ends at the boundary of a word.
func (s *wordSet) blocks(keyword string) bool {
	if len(s.words) == 0 {
		return false
	}
	// A joiner may stand within a word, or between two.
	if parted := joinersToSpaces.Replace(keyword); parted != keyword && s.blocks(parted) {
		return true
	}
	keyword = forMatching(keyword)
	bounds := wordBoundaries(keyword)
	for i, start := range bounds {
		for _, end := range bounds[i+1:] {
			if end-start > s.longest {
				break
			}
			if s.words[keyword[start:end]] {
				return true
			}
		}
	}
	return false
}

// wordBoundaries lists the offsets in text that are neither between two
// letters or digits of a script that has spaces, nor in front of a mark.
func wordBoundaries(text string) (offsets []int) {
	inWord := false
	for at, r := range text {
		if unicode.IsMark(r) && at > 0 {
			continue
		}
		joins := (unicode.IsLetter(r) || unicode.IsDigit(r)) && !isUnspaced(r)
		if !inWord || !joins {
			offsets = append(offsets, at)
		}
		inWord = joins
	}
	return append(offsets, len(text))
}

// isUnspaced includes Hangul, since Korean joins particles and compounds to a word without a space.
func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
			unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}
