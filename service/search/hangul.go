package search

import (
	"slices"

	"github.com/likelock/likelock/service/model"
)

// Unicode orders the Hangul syllables by initial consonant, then by vowel, and then by final
// consonant. These list the letters in that order. The first final stands for none.
var (
	initials = []rune("ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ")
	vowels   = []rune("ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ")
	finals   = []rune(" ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ")
)

const (
	firstSyllable, lastSyllable = '가', '힣'
	noFinal, lastFinal          = ' ', 'ㅎ'
)

// compounds has the letters that take two keys, with those keys.
var compounds = map[rune][2]rune{
	'ㅘ': {'ㅗ', 'ㅏ'}, 'ㅙ': {'ㅗ', 'ㅐ'}, 'ㅚ': {'ㅗ', 'ㅣ'},
	'ㅝ': {'ㅜ', 'ㅓ'}, 'ㅞ': {'ㅜ', 'ㅔ'}, 'ㅟ': {'ㅜ', 'ㅣ'}, 'ㅢ': {'ㅡ', 'ㅣ'},
	'ㄳ': {'ㄱ', 'ㅅ'}, 'ㄵ': {'ㄴ', 'ㅈ'}, 'ㄶ': {'ㄴ', 'ㅎ'}, 'ㅄ': {'ㅂ', 'ㅅ'},
	'ㄺ': {'ㄹ', 'ㄱ'}, 'ㄻ': {'ㄹ', 'ㅁ'}, 'ㄼ': {'ㄹ', 'ㅂ'}, 'ㄽ': {'ㄹ', 'ㅅ'},
	'ㄾ': {'ㄹ', 'ㅌ'}, 'ㄿ': {'ㄹ', 'ㅍ'}, 'ㅀ': {'ㄹ', 'ㅎ'},
}

// hangulStarts picks all that stem and last can become with more keys of the standard two-set
// keyboard. That keyboard rewrites the last character as it goes: 사 becomes 살, and then 사라.
func hangulStarts(stem string, last rune) (prefix model.KeywordPrefix) {
	if last < firstSyllable || last > lastSyllable {
		return letterStarts(stem, last)
	}
	n := int(last - firstSyllable)
	initial := initials[n/len(finals)/len(vowels)]
	vowel := vowels[n/len(finals)%len(vowels)]
	final := finals[n%len(finals)]
	if final == noFinal {
		return model.KeywordPrefix{starts(stem, last, syllable(initial, slices.Max(grown(vowel)), lastFinal))}
	}
	for _, letter := range grown(final) {
		prefix = append(prefix, oneStart(stem, syllable(initial, vowel, letter)))
	}
	// A vowel would move the last consonant to the next syllable.
	stays, moves := noFinal, final
	if keys, compound := compounds[final]; compound {
		stays, moves = keys[0], keys[1]
	}
	return append(prefix, withInitial(stem+string(syllable(initial, vowel, stays)), moves))
}

// letterStarts is hangulStarts for a letter that is in no syllable yet.
func letterStarts(stem string, last rune) (prefix model.KeywordPrefix) {
	for _, letter := range grown(last) {
		prefix = append(prefix, oneStart(stem, letter))
	}
	if slices.Contains(initials, last) {
		return append(prefix, withInitial(stem, last))
	}
	if keys := compounds[last]; slices.Contains(initials, keys[1]) {
		return append(prefix, withInitial(stem+string(keys[0]), keys[1]))
	}
	return prefix
}

// grown lists letter, and the compounds that one more key makes of it. Those of a vowel follow it directly.
func grown(letter rune) []rune {
	letters := []rune{letter}
	for compound, keys := range compounds {
		if keys[0] == letter {
			letters = append(letters, compound)
		}
	}
	return letters
}

// withInitial picks the keywords in which stem is followed by a syllable with this initial.
func withInitial(stem string, initial rune) model.KeywordRange {
	return starts(stem, syllable(initial, vowels[0], noFinal), syllable(initial, vowels[len(vowels)-1], lastFinal))
}

func syllable(initial, vowel, final rune) rune {
	n := slices.Index(initials, initial)*len(vowels) + slices.Index(vowels, vowel)
	return firstSyllable + rune(n*len(finals)+slices.Index(finals, final))
}
