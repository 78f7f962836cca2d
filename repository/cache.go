package repository

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	// MaxShardBacklog is the most unflushed bytes in one shard, at about 20
	// for a like plus its member's id. One target may have half of it.
	MaxShardBacklog = 32 << 20
	// earlyFlushBacklog is when a shard asks to be flushed before its time.
	earlyFlushBacklog = 4 << 20
)

// Cache holds the targets of buffered mode in Redis. Each has a state, a set
// of members, and a log of unflushed changes, one to a line:
//
//	+<microseconds> <member>   a like
//	-<member>                  an unlike
//	=<n>                       n views
//
// A copy is open, and takes writes, while its stamp is the present epoch and
// Redis's present replication id. Redis gets a new id when it restarts or
// fails over, which is when it may have gone back in time.
type Cache struct {
	redis  *Redis
	epoch  int64
	shards [2][Shards]shardKeys
	// Backlog signals that a shard has grown enough to flush early.
	Backlog chan struct{}
}

// NewCache returns the cache as servers in epoch see it.
func NewCache(r *Redis, epoch int64) *Cache {
	c := &Cache{redis: r, epoch: epoch, Backlog: make(chan struct{}, 1)}
	for _, kind := range Kinds() {
		for shard := range Shards {
			c.shards[kind][shard] = r.Keys.shard(kind, shard)
		}
	}
	return c
}

// targetScript makes a script that runs body for each of some targets in one
// shard. An error in one target, such as a key of the wrong type, fails it alone.
//
//	KEYS    dirty, loaded, pending; then state, members, log for each target
//	ARGV    epoch, common; then id, arg for each target
//	result  the shard's pending bytes; then for each target a word, which may
//	        be followed by fields, all separated by newlines
func targetScript(flags, body string) script {
	return newScript(`#!lua ` + flags + `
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

-- shut is the word for a copy that is not open, given when its claim runs out.
local function shut(claimed_until)
	return (tonumber(claimed_until) or 0) > now and 'busy' or 'cold'
end
-- page is up to 256 KiB of whole lines, and whether more may follow.
local function page(log, from)
	local text = redis.call('GETRANGE', log, from, from + 262143)
	if #text < 262144 then return text, false end
	return string.match(text, '^.*\n'), true
end
local function clear(members, log)
	pending = pending - (tonumber(redis.pcall('STRLEN', log)) or 0)
	redis.call('UNLINK', members, log)
end
local function drop(state, members, log, id)
	clear(members, log)
	redis.call('UNLINK', state)
	redis.call('SREM', dirty, id)
	redis.call('ZREM', loaded, id)
end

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

// item is one target's part in a targetScript.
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
func (c *Cache) each(ctx context.Context, s script, kind Kind, common string, items []item) {
	var (
		calls  []*scriptCall
		byHash [Shards]*scriptCall
		owners [Shards][]*item
	)
	for i := range items {
		it := &items[i]
		shard := shardOf(it.id)
		keys := &c.shards[kind][shard]
		call := byHash[shard]
		if call == nil {
			call = &scriptCall{keys: []string{keys.dirty, keys.loaded, keys.pending}, args: []any{c.epoch, common}}
			byHash[shard], calls = call, append(calls, call)
		}
		call.keys = append(call.keys, keys.state+it.id, keys.members+it.id, keys.log+it.id)
		call.args = append(call.args, it.id, it.arg)
		owners[shard] = append(owners[shard], it)
	}
	c.redis.run(ctx, s, calls...)

	for shard, call := range byHash {
		if call == nil {
			continue
		}
		replies, _ := call.reply.([]any)
		for i, it := range owners[shard] {
			if it.err = call.err; it.err == nil {
				it.parse(replies[i+1])
			}
		}
		if call.err == nil {
			c.noteBacklog(replies[0])
		}
	}
}

func (it *item) parse(reply any) {
	text, _ := reply.(string)
	it.word, it.fields, _ = strings.Cut(text, "\n")
	switch it.word {
	case "busy":
		it.err = ErrBusy
	case "cold":
		it.err = ErrCold
	case "full":
		it.err = ErrBacklog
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

// harmless is the item's error, for a script that changes no count.
func (it *item) harmless() error {
	if errors.Is(it.err, ErrOutcomeUnknown) {
		return unavailable(it.err)
	}
	return it.err
}

func firstError(items []item) error {
	for i := range items {
		if err := items[i].harmless(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cache) noteBacklog(reply any) {
	if pending, _ := reply.(int64); pending > earlyFlushBacklog {
		select {
		case c.Backlog <- struct{}{}:
		default:
		}
	}
}
