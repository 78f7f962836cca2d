package search

import "context"

// NewRevision makes every server rebuild the rankings and the blocklist in Redis.
func (p *Postgres) NewRevision(ctx context.Context) error {
	_, err := p.edit(ctx, `UPDATE likelock.search_revision SET revision = DEFAULT`)
	return err
}

// ARGV    a batch's log and number
// result  "ok" if that was the batch flushed last, or nothing
var forgetFlushedScript = newScript("flags=allow-oom", `
if redis.call('HGET', state, 'flushed') ~= ARGV[1] .. '\n' .. ARGV[2] then return {} end
redis.call('HDEL', state, 'flushed')
return {'ok'}`)

// ForgetFlushed clears a Log's Flushed. Of several servers that do so, it returns true to one.
func (r *Redis) ForgetFlushed(ctx context.Context, flushed *Batch) (bool, error) {
	fields, err := r.ask(ctx, forgetFlushedScript, flushed.Log, flushed.Number)
	return len(fields) > 0, err
}

// ARGV  the incarnation
var setIncarnationScript = newScript("flags=allow-oom", `
redis.call('HSET', state, 'incarnation', ARGV[1])
return {}`)

// SetIncarnation sets a Log's Incarnation.
func (r *Redis) SetIncarnation(ctx context.Context, incarnation string) error {
	_, err := r.ask(ctx, setIncarnationScript, incarnation)
	return err
}
