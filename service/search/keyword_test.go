package search

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

const (
	scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
	wales    = "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"
)

func TestSpellingsThatReadAlikeAreOneKeyword(t *testing.T) {
	for want, spellings := range map[Keyword][]string{
		"οδος":         {"ΟΔΟΣ", "οδοσ", "Οδος\u200e"},
		"σοφος, οσος!": {"ΣΟΦΟΣ, ΟΣΟΣ!", "ςοφοσ, οςοσ!"},
		"σ":            {"Σ", "ς"},
		"5 μm":         {"5 \u00b5m", "5 ΜM"},
		"カメラ":          {"ｶﾒﾗ"},
		"ガイド":          {"ｶﾞｲﾄﾞ"},
		"ㅋㅋ":           {"\uffbb\uffbb"},
		"c++":          {"Ｃ＋＋"},
		"❤":            {"❤\ufe0f", "❤\ufe0e"},
		"mother's day": {"Mother’s Day", "mother‘s day", "mother＇s\u3000day"},
		`"tea"`:        {"“tea”", "„tea“"},
		"straße":       {"STRAẞE"},
		"istanbul":     {"İstanbul"},
		"café":         {"cafe\u00ad\u0301"},
		"hot tea":      {"\u202ahot tea\u202c", "hot \u200e tea", "h\u00adot tea\u3164", "\u2066hot\u2069 t\u034fea\uffa0", "hot\U000e0041 tea\u061c"},
		scotland:       {scotland + "\U000e0041"},
	} {
		for _, spelling := range append(spellings, string(want)) {
			got, err := ParseKeyword(spelling)
			require.NoError(t, err)
			assert.Equal(t, want, got, "%+q", spelling)
		}
	}
}

func TestWhatReallyDiffersStaysApart(t *testing.T) {
	for _, text := range []string{"résumé", "οδός", "x²", "maße", "ㅋㅋ", "ılık", "می\u200cروم", "👩\u200d💻", "👍🏽", "\u0600١", scotland, wales} {
		got, err := ParseKeyword(text)
		require.NoError(t, err)
		assert.Equal(t, Keyword(text), got)
	}
}

func TestInvisibleMarksAloneAreNoKeyword(t *testing.T) {
	_, err := ParseKeyword("\u3164 \u200e")
	assert.ErrorContains(t, err, "empty")
}

// Format 1 stored keywords in lower case, so their merge relies on this.
func TestEveryLetterAndItsLowerCaseAreOneKeyword(t *testing.T) {
	for _, letters := range unicode.CaseRanges {
		for r := rune(letters.Lo); r <= rune(letters.Hi); r++ {
			keyword := model.SpellKeyword(string(r))
			require.Equal(t, keyword, model.SpellKeyword(strings.ToLower(string(r))), "%U", r)
			require.Equal(t, keyword, model.SpellKeyword(keyword), "%U", r)
		}
	}
}

func FuzzAKeywordParsesAsItselfAndIsSafeInTheStores(f *testing.F) {
	for _, text := range []string{"Ｃｏｆｆｅｅ ", "ㅋㅋ", "e\u200b\u0301", "İ\u0323", "a\u00a0\u3000b", "Ａ\u030a", "ΣΣ Σ", "ｶﾞ", "🏴\U000e0067\u200e\U000e007f"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		keyword, err := ParseKeyword(text)
		if err != nil {
			require.ErrorAs(t, err, new(model.InvalidError))
			return
		}
		require.True(t, utf8.ValidString(string(keyword)))
		require.False(t, strings.ContainsAny(string(keyword), "\x00\t\r\n"))
		again, err := ParseKeyword(string(keyword))
		require.NoError(t, err)
		require.Equal(t, keyword, again)
	})
}
