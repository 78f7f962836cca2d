package search

import (
	"context"
	"crypto/rand"

	"github.com/likelock/likelock/repository/pg"
)

// MaxBlockedWords is the most words that can be blocked.
const MaxBlockedWords = 10_000

// BlockWord blocks a word, and says whether there was room.
func (p *Postgres) BlockWord(ctx context.Context, word string) (bool, error) {
	return p.addWithin(ctx, "likelock.search_blocked_words", "word", word, MaxBlockedWords)
}

// UnblockWord undoes BlockWord.
func (p *Postgres) UnblockWord(ctx context.Context, word string) error {
	_, err := p.edit(ctx, `DELETE FROM likelock.search_blocked_words WHERE word = $1`, word)
	return err
}

// BlockedWords lists the blocked words in byte order.
func (p *Postgres) BlockedWords(ctx context.Context, after string, limit int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Lists, `SELECT word FROM likelock.search_blocked_words WHERE word > $1 ORDER BY word LIMIT $2`, after, limit)
}

// AllBlockedWords gives every blocked word, for a ranking. It does not queue behind callers' lists.
func (p *Postgres) AllBlockedWords(ctx context.Context) ([]string, error) {
	return pg.Select[string](ctx, p.db.Reads, `SELECT word FROM likelock.search_blocked_words`)
}

// ARGV  a value that was never used before
var wordsChangedScript = newScript("flags=allow-oom", `
redis.call('HSET', built, 'words', ARGV[1])
return {}`)

// WordsChanged gives the blocked words a new version, so that every server reads them again before its next ranking.
func (r *Redis) WordsChanged(ctx context.Context) error {
	_, err := r.ask(ctx, wordsChangedScript, rand.Text())
	return err
}

// WordsVersion changes with WordsChanged, and whenever Redis may have lost such a change.
func (l Log) WordsVersion() string { return l.ID + " " + l.Built["words"] }
