package redisstore

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// Claim is the right to replace or drop copies. It is taken under their rows'
// locks, and a later claim ends an earlier one. It also ends when Redis loses
// its data or gets a new replication id, so that a claimant who was paused
// cannot install what has since changed.
type Claim struct {
	// ID names the claim.
	ID int64
	// Version is what the rows get, and the copies if they are kept.
	Version int64
	// Lease is how long writers and flushers leave the copies to the claimant.
	Lease time.Duration
}

// newClaimScript is a newTargetScript whose common argument is a Claim.
func newClaimScript(flags, body string) redisx.Script {
	return newTargetScript(flags, `
	local claim_id, version, lease = string.match(common, '(%S+) (%S+) (%d+)')
	local claim = claim_id .. '@' .. stamp
	local mine = redis.pcall('HGET', state, 'claim') == claim
	`+body)
}

func (claim Claim) arg() string {
	return fmt.Sprintf("%d %d %d", claim.ID, claim.Version, claim.Lease.Milliseconds())
}

// A closed copy is dirty, so a flush tidies up after a claimant who died.
//
// arg    the row's version and a space; then "load" to claim only a target that
// needs loading, even one with no copy
// reply  epoch, version, next, sealed, the log's length, 1 if it was open, and the parent; or "absent"
var closeScript = newClaimScript("flags=allow-oom", `
	local row_version, purpose = string.match(arg, '(%S+) (.*)')
	local h = redis.pcall('HMGET', state, 'stamp', 'until', 'epoch', 'version', 'next', 'sealed', 'open_at', 'parent', 'parent_kind')
	if purpose == 'load' and (h[1] == stamp or why_not_open(h[2]) == 'busy') then return 'busy' end
	if not h[1] then
		drop(state, members, log, id)
		if purpose ~= 'load' then return 'absent' end
	elseif string.match(h[1], ':.*') == string.match(stamp, ':.*') then
		h[7] = row_version
		redis.call('HSET', state, 'open_at', row_version)
	end
	redis.call('HSET', state, 'stamp', 'closed', 'claim', claim, 'until', now + lease)
	redis.call('SADD', dirty, id)
	redis.call('ZADD', loaded, now, id)
	local length = tonumber(redis.pcall('STRLEN', log)) or 0
	return table.concat({'ok', h[3] or 0, h[4] or 0, h[5] or 0, h[6] or 0, length,
		h[7] == row_version and 1 or 0, h[8] or '', h[9] or ''}, '\n')`)

// Closed is a copy that takes no more writes.
type Closed struct {
	Lineage
	// Sealed and Length are offsets in its log: the end of the seal, and the end.
	Sealed, Length int64
	// WasOpen is true if Redis has not restarted or failed over since the copy was loaded, and no
	// edit has saved the copy's log since. It is set when this claim finds the copy open, in any
	// epoch, or when an earlier claim did and the row's version has not changed since.
	WasOpen bool
	Parent  model.Target
}

// Close claims the copies of rows, which the caller has locked. A target
// with no copy gives the zero Closed. With load it is claimed all the same,
// but one that is open, or claimed by someone who is still at work, is ErrBusy.
func (c *Copies) Close(ctx context.Context, rows []*model.Snapshot, claim Claim, load bool) ([]Closed, error) {
	items := make([]item, len(rows))
	for i, row := range rows {
		items[i] = item{target: row.Target, arg: strconv.FormatInt(row.Version, 10) + " "}
		if load {
			items[i].arg += "load"
		}
	}
	c.each(ctx, closeScript, claim.arg(), items)
	closed := make([]Closed, len(items))
	for i := range items {
		it := &items[i]
		closed[i] = Closed{
			Lineage: Lineage{Epoch: it.number(), Base: it.number(), Next: it.number()},
			Sealed:  it.number(), Length: it.number(), WasOpen: it.number() == 1, Parent: it.parent(),
		}
	}
	return closed, firstError(items)
}

// arg    an offset in the log
// reply  the lines from there
var logScript = newClaimScript("flags=allow-oom", `
	if not mine then return 'busy' end
	redis.call('HSET', state, 'until', now + lease)
	return 'ok\n' .. page(log, tonumber(arg))`)

// Log reads on in the log of a claimed copy. A lost claim is ErrBusy.
func (c *Copies) Log(ctx context.Context, target model.Target, claim Claim, offset int64) (Log, error) {
	items := []item{{target: target, arg: strconv.FormatInt(offset, 10)}}
	c.each(ctx, logScript, claim.arg(), items)
	return Log(items[0].fields), firstError(items)
}

// The old version goes with the old members, so that no reader trusts a set that is half filled.
//
// arg  a line "first" or "next"; a line that is empty, or on the last page
// holds snapshotFields; then a line for each member
var fillScript = newClaimScript("", `
	if not mine then return 'busy' end
	local step, counts, list = string.match(arg, '^(%a+)\n([^\n]*)\n(.*)')
	if step == 'first' then
		clear(members, log)
		redis.call('HDEL', state, 'epoch', 'version', 'next', 'sealed')
	end

	local some = {}
	for member in string.gmatch(list, '[^\n]+') do
		some[#some+1] = member
		if #some == 1000 then
			redis.call('SADD', members, unpack(some))
			some = {}
		end
	end
	if #some > 0 then redis.call('SADD', members, unpack(some)) end

	if counts == '' then
		redis.call('HSET', state, 'until', now + lease)
		return 'ok'
	end
	redis.call('HDEL', state, 'claim', 'until')
	redis.call('HSET', state, 'stamp', stamp, 'epoch', epoch, 'version', version, 'next', '0', snapshot(counts))
	redis.call('SREM', dirty, id)
	redis.call('ZADD', loaded, now, id)
	return 'ok'`)

// MemberPage is a page of members for a claimed copy.
type MemberPage struct {
	Target  model.Target
	Members []model.Given
	// First replaces what was there.
	First bool
	// Last, unless nil, is the target's row, and opens the copy.
	Last *model.Snapshot
}

// Fill adds a page to each of some copies. A lost claim is ErrBusy.
func (c *Copies) Fill(ctx context.Context, claim Claim, pages ...MemberPage) error {
	items := make([]item, len(pages))
	for i, page := range pages {
		arg := []byte("next\n")
		if page.First {
			arg = []byte("first\n")
		}
		if page.Last != nil {
			arg = append(arg, snapshotFields(page.Last)...)
		}
		for _, like := range page.Members {
			arg = append(append(arg, '\n'), like.Member...)
		}
		items[i] = item{target: page.Target, arg: string(append(arg, '\n'))}
	}
	c.each(ctx, fillScript, claim.arg(), items)
	return firstError(items)
}

// arg  "drop", or nothing to leave the copy to the next claimant
var releaseScript = newClaimScript("flags=allow-oom", `
	if not mine then return 'ok' end
	if arg == 'drop' then drop(state, members, log, id) else redis.call('HDEL', state, 'until') end
	return 'ok'`)

// Release ends a claim. If its transaction committed, the copies are dropped.
// Otherwise they stay closed, logs and all, for whoever needs them next.
func (c *Copies) Release(ctx context.Context, targets []model.Target, claim Claim, committed bool) error {
	items := itemsFor(targets)
	for i := range items {
		if committed {
			items[i].arg = "drop"
		}
	}
	c.each(ctx, releaseScript, claim.arg(), items)
	return firstError(items)
}
