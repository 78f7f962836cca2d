package search

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

func FuzzAKeywordParsesAsItselfAndIsSafeInTheStores(f *testing.F) {
	for _, text := range []string{"Ｃｏｆｆｅｅ ", "ㅋㅋ", "e\u200b\u0301", "İ\u0323", "a\u00a0\u3000b", "Ａ\u030a"} {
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
