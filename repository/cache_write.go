package repository

import (
	"context"
	"strconv"
)

// common  the most bytes that may be pending in the shard
// arg     the new views; then a line for each member: its Effect's digit and its id
// reply   likes, views and parent as they were; then a digit for each member, 1 if it liked
var cacheWrite = targetScript("", `
	local h = redis.call('HMGET', state, 'stamp', 'likes', 'views', 'parent', 'until')
	if h[1] ~= stamp then return shut(h[5]) end
	if pending > common / 2 and (pending > common + 0 or redis.call('STRLEN', log) > common / 2) then
		return 'full'
	end

	local lines, liked, likes, added = {}, {}, 0, nil
	for effect, member in string.gmatch(arg, '\n(%d)([^\n]+)') do
		local was
		if effect == '0' then
			was = redis.call('SISMEMBER', members, member)
		elseif effect ~= '1' and redis.call('SREM', members, member) == 1 then
			was, likes = 1, likes - 1
			lines[#lines+1] = '-' .. member .. '\n'
		elseif effect == '2' then
			was = 0
		else
			was = 1 - redis.call('SADD', members, member)
			if was == 0 then
				likes = likes + 1
				added = added or '+' .. clock[1] .. string.sub('00000' .. clock[2], -6) .. ' '
				lines[#lines+1] = added .. member .. '\n'
			end
		end
		liked[#liked+1] = was == 1 and '1' or '0'
	end
	if likes ~= 0 then redis.call('HINCRBY', state, 'likes', likes) end
	local views = string.match(arg, '^%d+')
	if views ~= '0' then
		redis.call('HINCRBY', state, 'views', views)
		lines[#lines+1] = '=' .. views .. '\n'
	end

	if #lines > 0 then
		local entry = table.concat(lines)
		pending = pending + #entry
		if redis.call('APPEND', log, entry) == #entry then redis.call('SADD', dirty, id) end
	end
	return 'ok\n' .. h[2] .. '\n' .. h[3] .. '\n' .. h[4] .. '\n' .. table.concat(liked)`)

// Write applies changes to different targets in one round trip. A target gets
// ErrCold if it must be loaded first, ErrBusy while someone has it claimed,
// and ErrBacklog while too much waits to be flushed.
func (c *Cache) Write(ctx context.Context, kind Kind, changes []*Change) {
	items := make([]item, len(changes))
	var arg []byte
	for i, change := range changes {
		arg = strconv.AppendInt(arg[:0], change.Views, 10)
		for _, member := range change.Members {
			arg = append(append(arg, '\n', '0'+byte(member.Effect)), member.ID...)
		}
		items[i] = item{id: change.ID, arg: string(arg)}
	}
	c.each(ctx, cacheWrite, kind, strconv.Itoa(MaxShardBacklog), items)

	for i, change := range changes {
		it := &items[i]
		if change.Err = it.err; it.err != nil {
			continue
		}
		change.Before = State{ID: change.ID, Likes: it.number(), Views: it.number(), Parent: it.next()}
		for j := range change.Members {
			change.Members[j].Liked = it.fields[j] == '1'
		}
	}
}

// arg    a member, or nothing
// reply  "open" or "shut"; then epoch, version, next, likes, views, parent, and 1 if the member likes it
var cacheRead = targetScript("flags=no-writes", `
	local h = redis.call('HMGET', state, 'stamp', 'epoch', 'version', 'next', 'likes', 'views', 'parent')
	if not h[3] then return 'absent' end
	h[1] = h[1] == stamp and 'open' or 'shut'
	h[8] = arg ~= '' and redis.call('SISMEMBER', members, arg) or 0
	return table.concat(h, '\n')`)

// Lineage says which PostgreSQL row a copy in Redis continues.
type Lineage struct {
	// Epoch is when the copy was loaded; 0 if there is none.
	Epoch int64
	// Base is the row's version before the copy's log. Next, unless 0, is its
	// version once the sealed part of the log has been flushed.
	Base, Next int64
}

// Continues says whether the copy is the row at version, plus later changes.
func (l Lineage) Continues(version, validFrom int64) bool {
	return l.Epoch >= validFrom && version != 0 && (version == l.Base || version == l.Next)
}

// Copy is a target as Redis has it.
type Copy struct {
	State
	Lineage
	// Open says that the copy is the truth. If not, it is the truth only if it
	// Continues the target's row.
	Open bool
}

// Read answers each lookup from Redis, in one round trip.
func (c *Cache) Read(ctx context.Context, kind Kind, lookups []Lookup) ([]Copy, error) {
	items := make([]item, len(lookups))
	for i, lookup := range lookups {
		items[i] = item{id: lookup.ID, arg: lookup.Member}
	}
	c.each(ctx, cacheRead, kind, "", items)
	if err := firstError(items); err != nil {
		return nil, err
	}
	copies := make([]Copy, len(items))
	for i := range items {
		it := &items[i]
		copies[i] = Copy{
			Open:    it.word == "open",
			Lineage: Lineage{Epoch: it.number(), Base: it.number(), Next: it.number()},
			State:   State{ID: it.id, Likes: it.number(), Views: it.number(), Parent: it.next(), Liked: it.number() == 1},
		}
	}
	return copies, nil
}
