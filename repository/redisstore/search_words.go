package redisstore

import (
	"context"
	"crypto/rand"
)

// ARGV  a value that was never used before
var wordsChangedScript = newSearchScript("flags=allow-oom", `
redis.call('HSET', built, 'words', ARGV[1])
return {}`)

// WordsChanged gives the blocked words a new version, so that every server reads them again before its next ranking.
func (r *Searches) WordsChanged(ctx context.Context) error {
	_, err := r.ask(ctx, wordsChangedScript, rand.Text())
	return err
}

// WordsVersion changes with WordsChanged, and whenever Redis may have lost such a change.
func (l SearchLog) WordsVersion() string { return l.ID + " " + l.Built["words"] }
