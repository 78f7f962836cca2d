package model

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const (
	// NonJoiner is one of the two invisible marks that a keyword keeps.
	NonJoiner = '\u200c'
	// Joiner is the other.
	Joiner = '\u200d'
	// A black flag and the tags after it spell the flag of a region, such as Scotland.
	blackFlag, firstTag, cancelTag = '\U0001f3f4', '\U000e0020', '\U000e007f'
)

// SpellKeyword gives the one spelling under which text is counted as a search. It uses neither NFKC nor
// full case folding. Those would also turn ㅋㅋ into other letters, x² into x2, and ß into ss.
func SpellKeyword(text string) string {
	if isASCII(text) {
		text = strings.ToLower(text)
	} else {
		// Each folding can bring together a letter and a mark that compose.
		text = norm.NFC.String(width.Fold.String(dropInvisible(text)))
		text = spellFinalSigma(norm.NFC.String(strings.Map(fold, text)))
	}
	return strings.Join(strings.Fields(text), " ")
}

// Respell gives the present spelling of a stored keyword. Format 1 counted some spellings apart.
// The result is empty for a keyword that has only invisible marks.
func Respell(stored string) string {
	if isASCII(stored) {
		return stored // No release has spelled these otherwise.
	}
	return SpellKeyword(stored)
}

// Misspelled maps the stored keywords that are to be merged into others to their present spellings.
// One that has no present spelling is kept as it is, and left out of the rankings.
func Misspelled(stored ...string) map[string]string {
	spellings := map[string]string{}
	for _, keyword := range stored {
		if present := Respell(keyword); present != keyword && present != "" {
			spellings[keyword] = present
		}
	}
	return spellings
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// dropInvisible keeps the two joiners, which spell emoji and words in Persian and Hindi, and the tags of a flag.
func dropInvisible(text string) string {
	inFlag := false
	return strings.Map(func(r rune) rune {
		switch {
		case inFlag && firstTag <= r && r <= cancelTag:
			inFlag = r != cancelTag
		case r != Joiner && r != NonJoiner && isDefaultIgnorable(r):
			return -1
		default:
			inFlag = r == blackFlag
		}
		return r
	}, text)
}

// isDefaultIgnorable derives the property Default_Ignorable_Code_Point, which package unicode lacks, from its parts.
func isDefaultIgnorable(r rune) bool {
	const firstAnnotation, lastAnnotation, firstHieroglyphControl, lastHieroglyphControl = 0xfff9, 0xfffb, 0x13430, 0x1343f
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		(r < firstAnnotation || r > lastAnnotation) && (r < firstHieroglyphControl || r > lastHieroglyphControl)
}

// fold straightens a quote, and gives the one small letter of all that simple case folding makes equal.
func fold(r rune) rune {
	switch {
	case '‘' <= r && r <= '‛':
		return '\''
	case '“' <= r && r <= '‟':
		return '"'
	case unicode.IsLetter(r) && unicode.SimpleFold(r) != r:
		// Some small letters share a capital, as σ and ς do. The Turkish ı shares I, but does not fold.
		r = unicode.ToUpper(r)
	}
	return unicode.ToLower(r)
}

// spellFinalSigma writes each σ that ends a word as ς. A σ that stands alone stays.
func spellFinalSigma(text string) string {
	if !strings.ContainsRune(text, 'σ') {
		return text
	}
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }
	runes := []rune(text)
	for i, r := range runes {
		if r == 'σ' && i > 0 && inWord(runes[i-1]) && (i+1 == len(runes) || !inWord(runes[i+1])) {
			runes[i] = 'ς'
		}
	}
	return string(runes)
}
