package redisstore

import (
	"context"

	"github.com/likelock/likelock/service/model"
)

// ARGV    a batch's log and number
// result  "ok" if that was the batch flushed last, or nothing
var forgetFlushedScript = newSearchScript("flags=allow-oom", `
if redis.call('HGET', state, 'flushed') ~= ARGV[1] .. '\n' .. ARGV[2] then return {} end
redis.call('HDEL', state, 'flushed')
return {'ok'}`)

// ForgetFlushed clears a SearchLog's Flushed. Of several servers that do so, it returns true to one.
func (r *Searches) ForgetFlushed(ctx context.Context, flushed *model.SearchBatch) (bool, error) {
	fields, err := r.ask(ctx, forgetFlushedScript, flushed.Log, flushed.Number)
	return len(fields) > 0, err
}

// ARGV  the incarnation
var setIncarnationScript = newSearchScript("flags=allow-oom", `
redis.call('HSET', state, 'incarnation', ARGV[1])
return {}`)

// SetIncarnation sets a SearchLog's Incarnation.
func (r *Searches) SetIncarnation(ctx context.Context, incarnation string) error {
	_, err := r.ask(ctx, setIncarnationScript, incarnation)
	return err
}
