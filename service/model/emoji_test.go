package model

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachEmojiIsReadInAnyQualificationAndNothingElseIs(t *testing.T) {
	t.Parallel()
	_, list, _ := strings.Cut(emojiList, "\n")
	all := strings.Fields(list)
	require.Greater(t, len(all), 3654, "Unicode 15.0 has this many")
	for _, emoji := range all {
		for _, spelling := range []string{emoji, withoutSelectors(emoji), emoji + "\uFE0F"} {
			name, err := ParseReaction(spelling)
			require.NoError(t, err)
			require.Equal(t, emoji, name)
			require.True(t, IsEmoji(name))
		}
	}
	for _, other := range []string{"", "\uFE0F", "#\uFE0F", "🏽", "🇰", "🇦🇦", "👍 ", "👍\u200D", "::", ":a b:", ":" + strings.Repeat("a", 65) + ":", "views"} {
		_, err := ParseReaction(other)
		assert.Error(t, err, other)
	}
}
