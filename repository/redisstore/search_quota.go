package redisstore

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// A score is the time of the caller's last search for the keyword, in milliseconds.
//
//	KEYS    the caller's set
//	ARGV    a keyword's digest, the most keywords, the period in milliseconds
//	result  1, or 0 if the set is full of other keywords
var admitScript = redisx.NewScript(`#!lua
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[3])
local full = #redis.call('ZRANGE', KEYS[1], ARGV[2] - 1, ARGV[2] - 1) > 0
if full and not redis.call('ZSCORE', KEYS[1], ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return 1`)

// AdmitKeyword says whether keyword is among the first limit that caller has searched for in the last period.
// It is safe to repeat.
func (r *Searches) AdmitKeyword(
	ctx context.Context, caller model.Caller, keyword string, limit int, period time.Duration,
) (bool, error) {
	digest := sha256.Sum256([]byte(keyword)) // Redis does not spell out what a member searched for.
	call := redisx.Call{
		Keys: []string{r.client.Keys.Keywords(caller)},
		Args: []any{string(digest[:12]), limit, period.Milliseconds()},
	}
	r.client.Run(ctx, admitScript, &call)
	return call.Reply == int64(1), call.Err
}

// EraseKeywords removes what AdmitKeyword keeps about a member.
func (r *Searches) EraseKeywords(ctx context.Context, member string) error {
	return redisx.Unavailable(r.client.Unlink(ctx, r.client.Keys.Keywords(model.Caller{Member: member})).Err())
}
