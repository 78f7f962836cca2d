package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	// SearchBatchSize is the most keywords in a batch, and so in any one script.
	SearchBatchSize = 500
	// MaxSearchBacklog is the most keywords in all the unflushed batches.
	MaxSearchBacklog = 100_000
	// SearchRankingSize is how many keywords Redis keeps of each ranking: ten times
	// what can be asked for.
	SearchRankingSize = 2000
)

// SearchBatch is searches of one minute, which are flushed together.
type SearchBatch struct {
	Log    string
	Number int64
	// Counts has an element for each of Keywords.
	Keywords []string
	Counts   []int64
}

// Respelled returns the batch with its keywords in their present spellings, each once.
func (b *SearchBatch) Respelled(spellings map[string]string) *SearchBatch {
	if len(spellings) == 0 {
		return b
	}
	counts := map[string]int64{}
	for i, keyword := range b.Keywords {
		if present, ok := spellings[keyword]; ok {
			keyword = present
		}
		counts[keyword] += b.Counts[i]
	}
	respelled := &SearchBatch{Log: b.Log, Number: b.Number}
	for keyword, count := range counts {
		respelled.Keywords, respelled.Counts = append(respelled.Keywords, keyword), append(respelled.Counts, count)
	}
	return respelled
}

// Searcher says that somebody searched for a keyword. It is their SearcherDigest, a space, and the keyword.
type Searcher string

// SearcherDigest stands for the caller's member, or else for its address.
func SearcherDigest(caller Caller) string {
	who := caller.Identity()
	sum := sha256.Sum256([]byte("searcher\t" + who.Member + "\t" + who.Address))
	return hex.EncodeToString(sum[:8])
}

// Split gives the two parts of s.
func (s Searcher) Split() (digest, keyword string) {
	digest, keyword, _ = strings.Cut(string(s), " ")
	return digest, keyword
}

// RankedKeyword is a keyword and its searches in some window.
type RankedKeyword struct {
	Keyword string `db:"keyword"`
	Count   int64  `db:"count"`
}

// KeywordPrefix picks the keywords that are in any of its ranges. An empty one picks all.
type KeywordPrefix []KeywordRange

// KeywordRange is the keywords whose start is from First to Last, in byte order.
type KeywordRange struct{ First, Last string }

// Compare orders a ranking: by count, highest first, and then by keyword.
func (r RankedKeyword) Compare(other RankedKeyword) int {
	return cmp.Or(cmp.Compare(other.Count, r.Count), strings.Compare(r.Keyword, other.Keyword))
}

// SearchTotals is what PostgreSQL has on a keyword, with a count for each window.
type SearchTotals struct {
	Keyword string `db:"keyword"`
	Blocked bool   `db:"blocked"`
	Hour    int64  `db:"hour"`
	Day     int64  `db:"day"`
	Week    int64  `db:"week"`
	All     int64  `db:"all_time"`
}
