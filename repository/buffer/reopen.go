package buffer

import (
	"context"
	"fmt"
	"strings"

	"github.com/likelock/likelock/service/model"
)

var unclaimedScript = newTargetScript("flags=no-writes", `
	return why_not_open(redis.pcall('HGET', state, 'until')) == 'busy' and 'busy' or 'ok'`)

// Unclaimed fails with ErrBusy if someone is at work on a copy of one of ids.
func (b *Buffer) Unclaimed(ctx context.Context, kind model.Kind, ids []string) error {
	items := itemsFor(ids)
	b.each(ctx, unclaimedScript, kind, "", items)
	return firstError(items)
}

// arg  SADD or SREM, likes, views, state and parent between tabs; then a line for each member
var reopenScript = newClaimScript("", `
	if not mine then return 'busy' end
	local command, likes, views, moderation, parent = string.match(arg, '^(.-)\t(.-)\t(.-)\t(.-)\t([^\n]*)')
	for member in string.gmatch(arg, '\n([^\n]+)') do redis.call(command, members, member) end
	clear(log, log)
	redis.call('HDEL', state, 'claim', 'until', 'sealed')
	redis.call('HSET', state, 'stamp', stamp, 'version', version, 'next', '0',
		'likes', likes, 'views', views, 'parent', parent, 'moderation', moderation)
	redis.call('SREM', dirty, id)
	return 'ok'`)

// Reopen ends a claim whose transaction saved the copies' logs, had this
// effect on these members, and left the rows in these states. A lost claim is ErrBusy.
func (b *Buffer) Reopen(ctx context.Context, kind model.Kind, claim Claim, states []*model.State, effect model.Effect, members map[string][]string) error {
	command := map[model.Effect]string{model.Like: "SADD", model.Unlike: "SREM"}[effect]
	items := make([]item, len(states))
	for i, s := range states {
		items[i] = item{id: s.ID, arg: fmt.Sprintf("%s\t%d\t%d\t%s\t%s\n%s", command, s.Likes, s.Views, s.Moderation, s.Parent, strings.Join(members[s.ID], "\n"))}
	}
	b.each(ctx, reopenScript, kind, claim.arg(), items)
	return firstError(items)
}
