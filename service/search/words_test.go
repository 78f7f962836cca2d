package search

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABlockedWordMatchesOnlyWhole(t *testing.T) {
	words := newWordSet([]string{"ass", "free money", "c++", "カジノ", "οδος", "कम"})
	for want, keywords := range map[bool][]string{
		true: {
			"ass", "kick ass now", "kick-ass", `"ass"!`, "ass's", "ass😀", "a\u200dss", "kick\u200cass", "get free money now",
			"c++20", "無料カジノアプリ", "ass動画", "η οδος μου", "बहुत कम",
		},
		false: {"class", "assets", "ass2", "carefree money", "free", "abc++", "οδοστρωμα", "कमी"},
	} {
		for _, keyword := range keywords {
			assert.Equal(t, want, words.blocks(keyword), keyword)
		}
	}
}
