package search

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	searchrepo "github.com/likelock/likelock/repository/search"
	"github.com/likelock/likelock/service/model"
)

// ParseWord normalizes a word to block, which may be several, as a keyword is.
func ParseWord(text string) (Keyword, error) { return parse("word", text) }

// BlockWord keeps every keyword that has word out of the rankings. Their searches are still counted.
func (s *Service) BlockWord(ctx context.Context, word Keyword) error {
	if err := s.upgraded(ctx); err != nil {
		return err
	}
	return s.edit(ctx, func(ctx context.Context) error {
		room, err := s.db.BlockWord(ctx, string(word))
		if err == nil && !room {
			return model.Invalidf("at most %d words can be blocked", searchrepo.MaxBlockedWords)
		}
		return err
	}, s.redis.WordsChanged)
}

// UnblockWord undoes BlockWord.
func (s *Service) UnblockWord(ctx context.Context, word Keyword) error {
	return s.edit(ctx, func(ctx context.Context) error { return s.db.UnblockWord(ctx, string(word)) }, s.redis.WordsChanged)
}

// BlockedWords lists the blocked words.
func (s *Service) BlockedWords(ctx context.Context, paging model.Paging) (model.Page[string], error) {
	return model.Paginate(paging, "blocked words",
		func(after model.Position, limit int) ([]string, error) {
			return s.db.BlockedWords(ctx, after.ID, limit)
		},
		func(last string) model.Position { return model.Position{ID: last} })
}

// wordCache is a server's copy of the blocked words.
type wordCache struct {
	db *searchrepo.Postgres
	// loading admits one goroutine to PostgreSQL, so that an older read never replaces a newer one.
	loading *semaphore.Weighted
	current atomic.Pointer[wordSet]
}

// at returns words that were read after Redis gave out version.
func (c *wordCache) at(ctx context.Context, version string) (*wordSet, error) {
	return c.loadUnless(ctx, version, "", func(words *wordSet) bool { return words.version == version })
}

// refresh reads the words ahead of need, so that a ranking has them while PostgreSQL is down. It also does so for each
// new stamp, because a restore changes them without a new version, as does a server that dies in the middle of an edit.
func (c *wordCache) refresh(ctx context.Context, version, stamp string) error {
	_, err := c.loadUnless(ctx, version, stamp, func(words *wordSet) bool { return words.version == version && words.stamp == stamp })
	return err
}

func (c *wordCache) loadUnless(ctx context.Context, version, stamp string, isFresh func(*wordSet) bool) (*wordSet, error) {
	if words := c.current.Load(); words != nil && isFresh(words) {
		return words, nil
	}
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, model.Unavailable(fmt.Errorf("the blocked words are being read: %w", err))
	}
	defer c.loading.Release(1)
	if words := c.current.Load(); words != nil && isFresh(words) {
		return words, nil
	}
	list, err := c.db.AllBlockedWords(ctx)
	if err != nil {
		return nil, err
	}
	words := newWordSet(list)
	words.version, words.stamp = version, stamp
	c.current.Store(words)
	return words, nil
}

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

var joinersToSpaces = strings.NewReplacer(string(joiner), " ", string(nonJoiner), " ")

// forMatching drops the joiners, which could hide a word, and spells every sigma alike.
func forMatching(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case joiner, nonJoiner:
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

func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}
