package repository

import (
	"context"
	"fmt"
	"strings"
)

var cacheUnclaimed = targetScript("flags=no-writes", `
	return shut(redis.pcall('HGET', state, 'until')) == 'busy' and 'busy' or 'ok'`)

// Unclaimed fails with ErrBusy if someone is at work on a copy of one of ids.
func (c *Cache) Unclaimed(ctx context.Context, kind Kind, ids []string) error {
	items := itemsFor(ids)
	c.each(ctx, cacheUnclaimed, kind, "", items)
	return firstError(items)
}

// arg  SADD or SREM, likes, views and parent between tabs; then a line for each member
var cacheReopen = claimScript("", `
	if not mine then return 'busy' end
	local command, likes, views, parent = string.match(arg, '^(.-)\t(.-)\t(.-)\t([^\n]*)')
	for member in string.gmatch(arg, '\n([^\n]+)') do redis.call(command, members, member) end
	clear(log, log)
	redis.call('HDEL', state, 'claim', 'until', 'sealed')
	redis.call('HSET', state, 'stamp', stamp, 'version', version, 'next', '0',
		'likes', likes, 'views', views, 'parent', parent)
	redis.call('SREM', dirty, id)
	return 'ok'`)

// Reopen ends a claim whose transaction saved the copies' logs, had this
// effect on these members, and left the rows in these states. A lost claim is ErrBusy.
func (c *Cache) Reopen(ctx context.Context, kind Kind, claim Claim, states []*State, effect Effect, members map[string][]string) error {
	command := map[Effect]string{Like: "SADD", Unlike: "SREM"}[effect]
	items := make([]item, len(states))
	for i, s := range states {
		items[i] = item{id: s.ID, arg: fmt.Sprintf("%s\t%d\t%d\t%s\n%s", command, s.Likes, s.Views, s.Parent, strings.Join(members[s.ID], "\n"))}
	}
	c.each(ctx, cacheReopen, kind, claim.arg(), items)
	return firstError(items)
}
