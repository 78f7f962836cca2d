package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/likelock/likelock/repository/redisstore/redisx"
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

-- Returns the fields of the hash that fields, which snapshotFields has written, stands for.
local function snapshot(fields)
	local likes, views, moderation, owner, parent_kind, parent = string.match(fields, '^(.-)\t(.-)\t(.-)\t(.-)\t(.-)\t(.*)')
	return 'likes', likes, 'views', views, 'moderation', moderation, 'owner', owner, 'parent_kind', parent_kind, 'parent', parent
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
	target model.Target
	arg    string

	// word is "ok" or a word of the script's own; fields is what follows it.
	word, fields string
	err          error
}

func itemsFor(targets []model.Target) []item {
	items := make([]item, len(targets))
	for i, target := range targets {
		items[i].target = target
	}
	return items
}

// each runs s over items in one round trip, with a call for each kind in each shard.
func (c *Copies) each(ctx context.Context, s redisx.Script, common string, items []item) {
	var (
		calls    []*redisx.Call
		owners   [][]*item
		position = map[*redisx.ShardKeys]int{}
	)
	for i := range items {
		it, id := &items[i], items[i].target.ID
		keys := &c.shards[it.target.Kind][redisx.ShardOf(id)]
		n, known := position[keys]
		if !known {
			n = len(calls)
			position[keys], owners = n, append(owners, nil)
			calls = append(calls, &redisx.Call{Keys: []string{keys.Dirty, keys.Loaded, keys.Pending}, Args: []any{c.epoch, common}})
		}
		calls[n].Keys = append(calls[n].Keys, keys.State+id, keys.Members+id, keys.Log+id)
		calls[n].Args = append(calls[n].Args, id, it.arg)
		owners[n] = append(owners[n], it)
	}
	c.redis.Run(ctx, s, calls...)

	for n, call := range calls {
		replies, _ := call.Reply.([]any)
		for i, it := range owners[n] {
			if it.err = call.Err; it.err == nil {
				it.parse(replies[i+1])
			}
		}
		if call.Err == nil {
			c.noteBacklog(replies[0])
		}
	}
}

// snapshotFields is what a copy has of a target's row, between tabs.
func snapshotFields(row *model.Snapshot) string {
	return fmt.Sprintf("%d\t%d\t%s\t%s\t%s\t%s", row.Counts[model.Like], row.Views, row.State, row.Owner, row.Parent.Kind, row.Parent.ID)
}

// parent takes the next two fields as a parent's id and kind.
func (it *item) parent() model.Target {
	id, kind := it.next(), model.Kind(it.next())
	if id == "" {
		return model.Target{}
	}
	return model.Target{Kind: cmp.Or(kind, model.Board), ID: id}
}

// snapshot takes the next fields as likes, views and state.
func (it *item) snapshot() model.Snapshot {
	return model.Snapshot{Target: it.target, Counts: map[string]int64{model.Like: it.number()}, Views: it.number(), State: model.State(it.next())}
}

// onlyLike is the reactions of a member who likes a target. It is shared, and never changed.
var onlyLike = []string{model.Like}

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
		it.err = fmt.Errorf("the copy of %q in Redis is damaged: %s", it.target.ID, it.fields)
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

func (c *Copies) noteBacklog(reply any) {
	if pending, _ := reply.(int64); pending > earlyFlushBacklog {
		select {
		case c.backlog <- struct{}{}:
		default:
		}
	}
}
