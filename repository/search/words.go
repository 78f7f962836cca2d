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
	// The update makes a word that is there already count as a changed row.
	changed, err := p.edit(ctx, `
		INSERT INTO likelock.search_blocked_words
		SELECT $1::text WHERE (SELECT count(*) FROM likelock.search_blocked_words WHERE word <> $1) < $2
		ON CONFLICT (word) DO UPDATE SET word = excluded.word`, word, MaxBlockedWords)
	return changed > 0, err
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
