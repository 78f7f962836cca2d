package postgres

import (
	"context"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// MaxBlockedWords is the most words that can be blocked.
const MaxBlockedWords = 10_000

// BlockWord blocks a word, and says whether there was room.
func (p *Searches) BlockWord(ctx context.Context, word string) (bool, error) {
	return p.addWithin(ctx, "likelock.search_blocked_words", "word", word, MaxBlockedWords)
}

// UnblockWord undoes BlockWord.
func (p *Searches) UnblockWord(ctx context.Context, word string) error {
	_, err := p.edit(ctx, `DELETE FROM likelock.search_blocked_words WHERE word = $1`, word)
	return err
}

// BlockedWords lists the blocked words in byte order.
func (p *Searches) BlockedWords(ctx context.Context, after string, limit int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Lists, `SELECT word FROM likelock.search_blocked_words WHERE word > $1 ORDER BY word LIMIT $2`, after, limit)
}

// AllBlockedWords gives every blocked word, for a ranking. It does not queue behind callers' lists.
func (p *Searches) AllBlockedWords(ctx context.Context) ([]string, error) {
	return pg.Select[string](ctx, p.db.Reads, `SELECT word FROM likelock.search_blocked_words`)
}
