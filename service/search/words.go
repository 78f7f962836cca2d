package search

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// ParseWord normalizes a word to block, which may be several, as a keyword is.
func ParseWord(text string) (Keyword, error) { return parse("word", text) }

// BlockWord keeps every keyword that has word out of the rankings. Their searches are still counted.
func (s *Service) BlockWord(ctx context.Context, word Keyword) error {
	return s.edit(ctx, func(ctx context.Context) error {
		room, err := s.db.BlockWord(ctx, string(word))
		if err == nil && !room {
			return model.Invalidf("at most %d words can be blocked", postgres.MaxBlockedWords)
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
	db *postgres.Searches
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
