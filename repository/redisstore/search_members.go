package redisstore

import (
	"context"
	"slices"
	"strconv"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

func (r *Searches) searchersKey() string { return r.client.Keys.Search("searchers") }

// The searchers wait for PostgreSQL in a sorted set, oldest first.
//
//	KEYS    that set
//	ARGV    a Searcher
//	result  1, or 0 if the set is full
var addSearcherScript = redisx.NewScript(`#!lua
local limit = ` + strconv.Itoa(model.MaxSearchBacklog) + `
if #redis.call('ZRANGE', KEYS[1], limit - 1, limit - 1) > 0 then return 0 end
redis.call('ZADD', KEYS[1], 'NX', redis.call('TIME')[1], ARGV[1])
return 1`)

// AddSearcher notes that caller searched for keyword, or fails with an OverloadedError.
func (r *Searches) AddSearcher(ctx context.Context, caller model.Caller, keyword string) error {
	call := redisx.Call{Keys: []string{r.searchersKey()}, Args: []any{model.SearcherDigest(caller) + " " + keyword}}
	if r.client.Run(ctx, addSearcherScript, &call); call.Err == nil && call.Reply != int64(1) {
		return model.Overloadedf("%d searchers wait for PostgreSQL, which is the limit", model.MaxSearchBacklog)
	}
	return call.Err
}

// Searchers lists the oldest searchers that wait in Redis for PostgreSQL.
func (r *Searches) Searchers(ctx context.Context, limit int) ([]model.Searcher, error) {
	texts, err := r.client.ZRange(ctx, r.searchersKey(), 0, int64(limit)-1).Result()
	searchers := make([]model.Searcher, len(texts))
	for i, text := range texts {
		searchers[i] = model.Searcher(text)
	}
	return searchers, redisx.Unavailable(err)
}

// RemoveSearchers takes searchers out of Redis.
func (r *Searches) RemoveSearchers(ctx context.Context, searchers []model.Searcher) error {
	for some := range slices.Chunk(searchers, model.SearchBatchSize) {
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
