package redisstore

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// A flush frees memory, so its scripts run when Redis is full too.
//
// common  the version that a new seal leads to, whose time is raised past that of the copy's
// reply   "last", or "more" if the log goes on; then version, next and the sealed lines.
// Or "later" if the reply is large enough already, or "clean".
var sealScript = newTargetScript("flags=allow-oom", `
	local h = redis.call('HMGET', state, 'stamp', 'until', 'version', 'next', 'sealed')
	if h[1] ~= stamp then return why_not_open(h[2]) end
	if budget <= 0 then return 'later' end

	local text, more
	if h[4] ~= '0' then
		text, more = redis.call('GETRANGE', log, 0, h[5] - 1), true
	else
		text, more = page(log, 0)
		if text == '' then
			redis.call('SREM', dirty, id)
			return 'clean'
		end
		h[4] = common
		local base_time = string.sub(h[3], 1, 1) == '-' and tonumber(string.sub(h[3], 2, -7))
		if base_time and base_time >= tonumber(string.sub(common, 2, -7)) then
			h[4] = string.format('-%.0f%s', base_time + 1, string.sub(common, -6))
		end
		redis.call('HSET', state, 'next', h[4], 'sealed', #text)
	end
	budget = budget - #text
	return (more and 'more\n' or 'last\n') .. h[3] .. '\n' .. h[4] .. '\n' .. text`)

// Seal is the start of a target's log, set aside for a flush. Whoever seals
// the target again, until it is acknowledged, gets the same one.
type Seal struct {
	Target model.Target
	// Log takes the row from version Base to Next. Next is 0 if nothing was sealed.
	Log        Log
	Base, Next int64
	// More says that changes older than this call may be left.
	More bool
	// Err is ErrNotLoaded for a copy that is not open, and ErrBusy if it is also claimed.
	Err error
}

// Seal sets aside the pending changes of targets. next is from NewVersion.
func (c *Copies) Seal(ctx context.Context, targets []model.Target, next int64) []Seal {
	items := itemsFor(targets)
	c.each(ctx, sealScript, strconv.FormatInt(next, 10), items)
	seals := make([]Seal, len(items))
	for i := range items {
		it := &items[i]
		seals[i] = Seal{Target: it.target, More: it.word == "more" || it.word == "later", Err: it.errOrUnavailable()}
		if it.err == nil {
			seals[i].Base, seals[i].Next = it.number(), it.number()
			seals[i].Log = Log(it.fields)
		}
	}
	return seals
}

// A closed copy is left alone: its claimant is reading the log by offset.
//
// arg  the version that the flush committed
var acknowledgeScript = newTargetScript("flags=allow-oom", `
	local h = redis.call('HMGET', state, 'stamp', 'next', 'sealed')
	if h[1] ~= stamp or h[2] ~= arg then return 'ok' end
	local rest = redis.call('GETRANGE', log, h[3], -1)
	if rest == '' then
		redis.call('DEL', log)
		redis.call('SREM', dirty, id)
	else
		redis.call('SET', log, rest)
	end
	pending = pending - h[3]
	redis.call('HSET', state, 'version', arg, 'next', '0')
	redis.call('ZADD', loaded, now, id)
	return 'ok'`)

// Acknowledge drops sealed changes that PostgreSQL has committed.
func (c *Copies) Acknowledge(ctx context.Context, seals []Seal) error {
	items := make([]item, len(seals))
	for i, seal := range seals {
		items[i] = item{target: seal.Target, arg: strconv.FormatInt(seal.Next, 10)}
	}
	c.each(ctx, acknowledgeScript, "", items)
	return firstError(items)
}

// common  how many milliseconds a copy may be idle
// reply   "dropped" or "kept"
var expireScript = newTargetScript("flags=allow-oom", `
	if (tonumber(redis.call('ZSCORE', loaded, id)) or 0) > now - common then return 'kept' end
	if redis.call('SISMEMBER', dirty, id) == 1 then
		redis.call('ZADD', loaded, now, id)
		return 'kept'
	end
	drop(state, members, log, id)
	return 'dropped'`)

// Expire drops the fully flushed copies in one shard that have not changed for idle.
func (c *Copies) Expire(ctx context.Context, kind model.Kind, shard int, idle time.Duration) error {
	for {
		// Our clock only picks the candidates; the script goes by Redis's.
		ids, err := c.redis.ZRangeArgs(ctx, redis.ZRangeArgs{
			Key: c.shards[kind][shard].Loaded, ByScore: true, Count: scanSize,
			Start: "-inf", Stop: time.Now().Add(-idle).UnixMilli(),
		}).Result()
		if err != nil || len(ids) == 0 {
			return redisx.Unavailable(err)
		}
		items := itemsFor(kind.Targets(ids))
		c.each(ctx, expireScript, strconv.FormatInt(idle.Milliseconds(), 10), items)
		if err := errors.Join(firstError(items), ctx.Err()); err != nil || items[len(items)-1].word != "dropped" {
			return err
		}
	}
}
