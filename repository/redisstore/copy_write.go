package redisstore

import (
	"context"
	"errors"
	"strconv"

	"github.com/likelock/likelock/service/model"
)

// common  the most bytes that may be pending in the shard
// arg     the new views, a space, the expected state and, if one is expected, a tab and the owner;
// then a line for each member: its Effect's digit, a like's time in microseconds unless that is now,
// a space and its id
// reply   likes, views and state as they were; then a digit for each member, 1 if
// it liked. Or "other", the state and the owner, if those are not as expected.
var writeScript = newTargetScript("", `
	local h = redis.call('HMGET', state, 'stamp', 'likes', 'views', 'until', 'moderation', 'owner')
	if h[1] ~= stamp then return why_not_open(h[4]) end
	local moderation, views, expected = h[5] or 'open', string.match(arg, '^(%d+) (%a*)')
	if expected ~= '' and expected ~= moderation then return 'other\n' .. moderation .. '\n' .. (h[6] or '') end
	local owner = string.match(arg, '^%d+ %a*\t([^\n]*)')
	if owner and not h[6] then
		-- Format 2 kept no owner, so its copy must be loaded again.
		redis.call('HSET', state, 'stamp', 'closed')
		redis.call('SADD', dirty, id)
		return 'unloaded'
	elseif owner and owner ~= h[6] then
		for member in string.gmatch(arg, '\n%S+ ([^\n]+)') do
			if (member == owner) ~= (member == h[6]) then return 'other\n' .. moderation .. '\n' .. h[6] end
		end
	end
	if pending > common / 2 and (pending > common + 0 or redis.call('STRLEN', log) > common / 2) then
		return 'full'
	end

	local lines, liked, likes, added = {}, {}, 0, nil
	for effect, at, member in string.gmatch(arg, '\n(%d)(%S*) ([^\n]+)') do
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
				lines[#lines+1] = (at == '' and added or '*' .. at .. ' ') .. member .. '\n'
			end
		end
		liked[#liked+1] = was == 1 and '1' or '0'
	end
	if likes ~= 0 then redis.call('HINCRBY', state, 'likes', likes) end
	if views ~= '0' then
		redis.call('HINCRBY', state, 'views', views)
		lines[#lines+1] = '=' .. views .. '\n'
	end

	if #lines > 0 then
		local entry = table.concat(lines)
		pending = pending + #entry
		if redis.call('APPEND', log, entry) == #entry then redis.call('SADD', dirty, id) end
	end
	return 'ok\n' .. h[2] .. '\n' .. h[3] .. '\n' .. moderation .. '\n' .. table.concat(liked)`).Timely()

// Write applies changes to different targets in one round trip. A target gets
// ErrNotLoaded if it must be loaded first, ErrBusy while someone has it claimed,
// and an OverloadedError while too much waits to be flushed.
func (c *Copies) Write(ctx context.Context, changes []*model.Change) {
	items := make([]item, len(changes))
	var arg []byte
	for i, change := range changes {
		arg = append(append(strconv.AppendInt(arg[:0], change.Views, 10), ' '), change.Expected.State...)
		if owner := change.Expected.Owner; owner != nil {
			arg = append(append(arg, '\t'), *owner...)
		}
		for _, member := range change.Members {
			like := likeChange(member)
			arg = append(arg, '\n', '0'+byte(like.Effect))
			if !like.At.IsZero() {
				arg = strconv.AppendInt(arg, like.At.UnixMicro(), 10)
			}
			arg = append(append(arg, ' '), member.ID...)
		}
		items[i] = item{target: change.Target, arg: string(arg)}
	}
	c.each(ctx, writeScript, strconv.Itoa(MaxShardBacklog), items)

	for i, change := range changes {
		it := &items[i]
		if errors.Is(it.err, errBacklog) {
			it.err = model.Overloadedf("unflushed changes have reached their limit: %d MiB in a shard, half of it for one %s",
				MaxShardBacklog>>20, change.Kind)
		}
		if change.Err = it.err; it.err != nil {
			continue
		}
		if it.word == "other" {
			change.Before.State, change.Before.Owner, change.Err = model.State(it.next()), it.next(), model.ErrUnexpected
			continue
		}
		change.Before = it.snapshot()
		for j := range change.Members {
			if it.fields[j] == '1' {
				change.Members[j].Mine = onlyLike
			}
		}
	}
}

// likeChange is the part of a member's change that concerns their like. Its effect is View if there is none.
func likeChange(member model.MemberChange) model.ReactionChange {
	for _, r := range member.Reactions {
		if r.Name == model.Like {
			return r
		}
	}
	return model.ReactionChange{}
}
