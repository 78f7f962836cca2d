package redisstore

import (
	"context"
	"fmt"
	"slices"

	"github.com/likelock/likelock/service/model"
)

var unclaimedScript = newTargetScript("flags=no-writes", `
	return why_not_open(redis.pcall('HGET', state, 'until')) == 'busy' and 'busy' or 'ok'`)

// Unclaimed fails with ErrBusy if someone is at work on a copy of one of targets.
func (c *Copies) Unclaimed(ctx context.Context, targets []model.Target) error {
	items := itemsFor(targets)
	c.each(ctx, unclaimedScript, "", items)
	return firstError(items)
}

// arg  the row's version, a space and its snapshotFields; then a line for each change of a member, after + or -
var reopenScript = newClaimScript("", `
	if not mine then return 'busy' end
	local row_version, fields = string.match(arg, '^(%S+) ([^\n]*)')
	for sign, member in string.gmatch(arg, '\n(.)([^\n]+)') do redis.call(sign == '+' and 'SADD' or 'SREM', members, member) end
	clear(log, log)
	redis.call('HDEL', state, 'claim', 'until', 'sealed')
	redis.call('HSET', state, 'stamp', stamp, 'version', row_version, 'next', '0', snapshot(fields))
	redis.call('SREM', dirty, id)
	return 'ok'`)

// Reopen ends a claim whose transaction saved the copies' logs, wrote these changes
// in this order, and left these rows. A lost claim is ErrBusy.
func (c *Copies) Reopen(ctx context.Context, claim Claim, rows []*model.Snapshot, changes []*model.Change) error {
	lines := map[model.Target][]byte{}
	for _, change := range changes {
		for _, member := range change.Members {
			if like := likeChange(member); like.Effect != model.View {
				sign := map[bool]string{true: "\n+", false: "\n-"}[like.Effect.Apply(slices.Contains(member.Mine, model.Like))]
				lines[change.Target] = append(append(lines[change.Target], sign...), member.ID...)
			}
		}
	}
	items := make([]item, len(rows))
	for i, row := range rows {
		items[i] = item{target: row.Target, arg: fmt.Sprintf("%d %s%s", row.Version, snapshotFields(row), lines[row.Target])}
	}
	c.each(ctx, reopenScript, claim.arg(), items)
	return firstError(items)
}
