package search

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/model"
)

// Searcher says that somebody searched for a keyword. It is their Digest, a space, and the keyword.
type Searcher string

// Digest stands for the caller's member, or else for its address.
func Digest(caller model.Caller) string {
	who := caller.Identity()
	sum := sha256.Sum256([]byte("searcher\t" + who.Member + "\t" + who.Address))
	return hex.EncodeToString(sum[:8])
}

// Split gives the two parts of s.
func (s Searcher) Split() (digest, keyword string) {
	digest, keyword, _ = strings.Cut(string(s), " ")
	return digest, keyword
}

func (r *Redis) searchersKey() string { return r.client.Keys.Search("searchers") }

// The searchers wait for PostgreSQL in a sorted set, oldest first.
//
//	KEYS    that set
//	ARGV    a Searcher
//	result  1, or 0 if the set is full
var addSearcherScript = redisx.NewScript(`#!lua
local limit = ` + strconv.Itoa(MaxBacklog) + `
if #redis.call('ZRANGE', KEYS[1], limit - 1, limit - 1) > 0 then return 0 end
redis.call('ZADD', KEYS[1], 'NX', redis.call('TIME')[1], ARGV[1])
return 1`)

// AddSearcher notes that caller searched for keyword, or fails with an OverloadedError.
func (r *Redis) AddSearcher(ctx context.Context, caller model.Caller, keyword string) error {
	call := redisx.Call{Keys: []string{r.searchersKey()}, Args: []any{Digest(caller) + " " + keyword}}
	if r.client.Run(ctx, addSearcherScript, &call); call.Err == nil && call.Reply != int64(1) {
		return model.Overloadedf("%d searchers wait for PostgreSQL, which is the limit", MaxBacklog)
	}
	return call.Err
}

// Searchers lists the oldest searchers that wait in Redis for PostgreSQL.
func (r *Redis) Searchers(ctx context.Context, limit int) ([]Searcher, error) {
	texts, err := r.client.ZRange(ctx, r.searchersKey(), 0, int64(limit)-1).Result()
	searchers := make([]Searcher, len(texts))
	for i, text := range texts {
		searchers[i] = Searcher(text)
	}
	return searchers, redisx.Unavailable(err)
}

// RemoveSearchers takes searchers out of Redis.
func (r *Redis) RemoveSearchers(ctx context.Context, searchers []Searcher) error {
	for some := range slices.Chunk(searchers, BatchSize) {
		texts := make([]any, len(some))
		for i, searcher := range some {
			texts[i] = string(searcher)
		}
		if err := r.client.ZRem(ctx, r.searchersKey(), texts...).Err(); err != nil {
			return redisx.Unavailable(err)
		}
	}
	return nil
}

// SaveSearchers counts the searchers that read gives towards floor, each once however often it
// is saved. A keyword that has reached the floor keeps its count, and loses its digests.
//
// read runs under the lock that EraseSearcher and Forget take. Otherwise it could read
// a searcher before an erasure took that out of Redis, and save it after the erasure.
func (p *Postgres) SaveSearchers(ctx context.Context, floor int, read func(context.Context) ([]Searcher, error)) error {
	return p.exclusively(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		searchers, err := read(ctx)
		if err != nil || len(searchers) == 0 {
			return err
		}
		digests, keywords := make([]string, len(searchers)), make([]string, len(searchers))
		for i, searcher := range searchers {
			digests[i], keywords[i] = searcher.Split()
		}
		if _, err := conn.ExecContext(ctx, `
			INSERT INTO likelock.search_member_digests
			SELECT * FROM unnest($1::text[], $2::text[]) AS searcher(keyword, digest)
			WHERE coalesce((SELECT members FROM likelock.search_member_counts WHERE keyword = searcher.keyword), 0) < $3
			ON CONFLICT DO NOTHING`, keywords, digests, floor); err != nil {
			return err
		}
		// A count is never added to. Once its digests are gone, the same members could raise it again.
		if _, err := conn.ExecContext(ctx, `
			INSERT INTO likelock.search_member_counts AS kept
			SELECT keyword, least(count(*), $2) FROM likelock.search_member_digests WHERE keyword = ANY ($1) GROUP BY keyword HAVING count(*) > 1
			ON CONFLICT (keyword) DO UPDATE SET members = excluded.members WHERE kept.members < excluded.members`, keywords, floor); err != nil {
			return err
		}
		_, err = conn.ExecContext(ctx, `
			DELETE FROM likelock.search_member_digests WHERE keyword = ANY (ARRAY(
				SELECT keyword FROM likelock.search_member_counts WHERE keyword = ANY ($1) AND members >= $2))`, keywords, floor)
		return err
	})
}

// EraseSearcher removes a digest, and lowers the counts that it had raised.
func (p *Postgres) EraseSearcher(ctx context.Context, digest string) error {
	_, err := p.edit(ctx, `
		WITH erased AS (DELETE FROM likelock.search_member_digests WHERE digest = $1 RETURNING keyword)
		UPDATE likelock.search_member_counts SET members = members - 1 WHERE keyword IN (SELECT keyword FROM erased)`, digest)
	return err
}

// AtFloor lists those of keywords that at least floor members have searched for.
func (p *Postgres) AtFloor(ctx context.Context, keywords []string, floor int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Reads, `
		SELECT keyword FROM likelock.search_member_counts WHERE keyword = ANY ($1) AND members >= $2 ORDER BY keyword`, keywords, floor)
}
