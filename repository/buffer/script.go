package buffer

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/model"
)

// newTargetScript makes a script that runs body for each of some targets in one
// shard. An error in one target, such as a key of the wrong type, fails it alone.
//
//	KEYS    dirty, loaded, pending; then state, members, log for each target
//	ARGV    epoch, common; then id, arg for each target
//	result  the shard's pending bytes; then for each target a word, which may
//	        be followed by fields, all separated by newlines
func newTargetScript(flags, body string) redisx.Script {
	return redisx.NewScript(`#!lua ` + flags + `
local dirty, loaded, epoch, common = KEYS[1], KEYS[2], ARGV[1], ARGV[2]
local info = redis.call('INFO', 'replication')
if not string.find(info, 'role:master', 1, true) then
	return redis.error_reply('READONLY this node is a replica')
end
local stamp = epoch .. ':' .. string.match(info, 'master_replid:(%x+)')
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local pending = tonumber(redis.call('GET', KEYS[3])) or 0
local pending_before = pending

-- For a copy that is not open, returns 'busy' while someone's claim on it lasts,
-- and 'unloaded' once that has expired.
local function why_not_open(claimed_until)
	return (tonumber(claimed_until) or 0) > now and 'busy' or 'unloaded'
end
-- Returns up to 256 KiB of whole lines of a log, and whether more may follow.
local function page(log, from)
	local text = redis.call('GETRANGE', log, from, from + 262143)
	if #text < 262144 then return text, false end
	return string.match(text, '^.*\n'), true
end
-- Deletes the members and the log of a copy.
local function clear(members, log)
	pending = pending - (tonumber(redis.pcall('STRLEN', log)) or 0)
	redis.call('UNLINK', members, log)
end
-- Deletes a copy altogether.
local function drop(state, members, log, id)
	clear(members, log)
	redis.call('UNLINK', state)
	redis.call('SREM', dirty, id)
	redis.call('ZREM', loaded, id)
end

-- How many more bytes of logs this call may return.
local budget = 1048576
local function one(state, members, log, id, arg)
` + body + `
end

local result = {0}
for i = 1, #KEYS / 3 - 1 do
	local ok, reply = pcall(one, KEYS[3*i+1], KEYS[3*i+2], KEYS[3*i+3], ARGV[2*i+1], ARGV[2*i+2])
	if not ok then reply = 'error\n' .. (type(reply) == 'table' and reply.err or reply) end
	result[i+1] = reply
end
if pending ~= pending_before then
	if pending > 0 then redis.call('SET', KEYS[3], pending) else redis.call('DEL', KEYS[3]) end
end
result[1] = pending
return result`)
}

// item is one target's part in a newTargetScript.
type item struct {
	id, arg string

	// word is "ok" or a word of the script's own; fields is what follows it.
	word, fields string
	err          error
}

func itemsFor(ids []string) []item {
	items := make([]item, len(ids))
	for i, id := range ids {
		items[i].id = id
	}
	return items
}

// each runs s over items in one round trip.
func (b *Buffer) each(ctx context.Context, s redisx.Script, kind model.Kind, common string, items []item) {
	var (
		calls   []*redisx.Call
		byShard [redisx.Shards]*redisx.Call
		owners  [redisx.Shards][]*item
	)
	for i := range items {
		it := &items[i]
		shard := redisx.ShardOf(it.id)
		keys := &b.shards[kind][shard]
		call := byShard[shard]
		if call == nil {
			call = &redisx.Call{Keys: []string{keys.Dirty, keys.Loaded, keys.Pending}, Args: []any{b.epoch, common}}
			byShard[shard], calls = call, append(calls, call)
		}
		call.Keys = append(call.Keys, keys.State+it.id, keys.Members+it.id, keys.Log+it.id)
		call.Args = append(call.Args, it.id, it.arg)
		owners[shard] = append(owners[shard], it)
	}
	b.redis.Run(ctx, s, calls...)

	for shard, call := range byShard {
		if call == nil {
			continue
		}
		replies, _ := call.Reply.([]any)
		for i, it := range owners[shard] {
			if it.err = call.Err; it.err == nil {
				it.parse(replies[i+1])
			}
		}
		if call.Err == nil {
			b.noteBacklog(replies[0])
		}
	}
}

func (it *item) parse(reply any) {
	text, _ := reply.(string)
	it.word, it.fields, _ = strings.Cut(text, "\n")
	switch it.word {
	case "busy":
		it.err = model.ErrBusy
	case "unloaded":
		it.err = model.ErrNotLoaded
	case "full":
		it.err = errBacklog
	case "error":
		it.err = fmt.Errorf("the copy of %q in Redis is damaged: %s", it.id, it.fields)
	}
}

// next takes the next field of the reply.
func (it *item) next() string {
	field, rest, _ := strings.Cut(it.fields, "\n")
	it.fields = rest
	return field
}

// number takes the next field as an integer. An empty one is 0.
func (it *item) number() int64 {
	n, _ := strconv.ParseInt(it.next(), 10, 64)
	return n
}

// errOrUnavailable is the item's error, for a script that changes no count. Such
// a script has no outcome to be unsure of, so ErrOutcomeUnknown becomes ErrUnavailable.
func (it *item) errOrUnavailable() error {
	if errors.Is(it.err, model.ErrOutcomeUnknown) {
		return redisx.Unavailable(it.err)
	}
	return it.err
}

func firstError(items []item) error {
	for i := range items {
		if err := items[i].errOrUnavailable(); err != nil {
			return err
		}
	}
	return nil
}

func (b *Buffer) noteBacklog(reply any) {
	if pending, _ := reply.(int64); pending > earlyFlushBacklog {
		select {
		case b.backlog <- struct{}{}:
		default:
		}
	}
}
