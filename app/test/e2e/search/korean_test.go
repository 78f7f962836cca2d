//go:build slow

package search_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestAKoreanKeywordIsSuggestedAtEveryKeystroke(t *testing.T) {
	t.Parallel()
	// Each keyword has what a two-set keyboard shows on the way to it, and then some texts that are not on that way.
	keywords := map[string]struct{ states, others string }{
		"사랑":   {"ㅅ 사 살 사라 사랑", "삼 ㅆ 새 삵 살ㅇ 사락 사랑ㅎ"},
		"과일":   {"ㄱ 고 과 광 과이 과일", "공 괴 관 교"},
		"닭갈비":  {"ㄷ 다 달 닭 닭ㄱ 닭가 닭갈 닭갋 닭갈비", "닮 달가 닥"},
		"달걀":   {"다 달 닭 달갸 달걀", "닭ㄱ 닮"},
		"없어":   {"어 업 없 없ㅇ 없어", "업서 엇"},
		"의원":   {"으 의 읭 의우 의워 의원", "이 응 의웨"},
		"오빠":   {"오 오ㅃ 오빠", "옵 와"},
		"어깨":   {"어 얶 어깨", "억"},
		"lg 힘": {"lg_ lg_ㅎ lg_히 lg_힘", "ㅎ lg_ㅍ lg_히_"},
		"ㅋㅋ":   {"ㅋ ㅋㅋ", "ㅋㅋㅋ"},
		"ㄱ사":   {"ㄱ ㄳ ㄱ사", "ㄵ"},
		"ㅘ":    {"ㅗ ㅘ", "ㅜ ㅙ"},
	}
	inRedis := apptest.Serve(t, apptest.NewStores(t), flushNever)
	// In the second site they rank below what Redis keeps.
	stores := apptest.NewStores(t)
	require.Zero(t, stores.Command(t, "migrate").Status)
	db := stores.DB(t)
	db.MustExec(`INSERT INTO likelock.searches SELECT 'spam ' || n, 9 FROM generate_series(1, 2100) n`)
	for keyword := range keywords {
		search(inRedis.Client, keyword)
		db.MustExec(`INSERT INTO likelock.searches VALUES ($1, 1)`, keyword)
	}

	for _, server := range []*apptest.Server{inRedis, apptest.Serve(t, stores)} {
		found := func(typed string) []string {
			return suggest(server.Client, "all", strings.ReplaceAll(typed, "_", " "), 20)
		}
		for keyword, texts := range keywords {
			for typed := range strings.FieldsSeq(texts.states) {
				assert.Contains(t, found(typed), keyword+"=1", typed)
			}
			for typed := range strings.FieldsSeq(texts.others) {
				assert.NotContains(t, found(typed), keyword+"=1", typed)
			}
		}
	}
}

func TestABlockedKoreanWordMatchesAnywhere(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	for _, keyword := range []string{"도박을 하는 법", "도박사이트", "온라인도박", "casino에서", "도시락"} {
		search(server.Client, keyword)
	}
	blockWord(server.Client, "PUT", "도박")
	blockWord(server.Client, "PUT", "casino")
	assertEveryRanking(t, server.Client, "도시락=1")
}
