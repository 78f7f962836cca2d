package redisstore

import (
	"context"
	"strconv"

	"github.com/likelock/likelock/service/model"
)

// arg    a member, or nothing
// reply  "open" or "closed"; then epoch, version, next, likes, views, state, the parent, and 1 if the member likes it
var readScript = newTargetScript("flags=no-writes", `
	local h = redis.call('HMGET', state, 'stamp', 'epoch', 'version', 'next', 'likes', 'views', 'moderation', 'parent', 'parent_kind')
	if not h[3] then return 'absent' end
	h[1] = h[1] == stamp and 'open' or 'closed'
	h[7], h[8], h[9] = h[7] or 'open', h[8] or '', h[9] or ''
	h[10] = arg ~= '' and redis.call('SISMEMBER', members, arg) or 0
	return table.concat(h, '\n')`)

// Lineage says which PostgreSQL row a copy in Redis continues.
type Lineage struct {
	// Epoch is when the copy was loaded; 0 if there is none.
	Epoch int64
	// Base is the row's version before the copy's log. Next, unless 0, is its
	// version once the sealed part of the log has been flushed.
	Base, Next int64
}

// Continues reports whether the copy was built on the row at version, so that the row plus the
// copy's unflushed changes is the target's current state. A copy from an epoch before
// validFrom never is.
func (l Lineage) Continues(version, validFrom int64) bool {
	return l.Epoch >= validFrom && version != 0 && (version == l.Base || version == l.Next)
}

// Copy is a target as Redis has it.
type Copy struct {
	model.Snapshot
	Lineage
	// Open says that the copy is the truth. If not, it is the truth only if it
	// Continues the target's row.
	Open bool
}

// Read answers each lookup from Redis, in one round trip.
func (c *Copies) Read(ctx context.Context, lookups []model.Lookup) ([]Copy, error) {
	items := make([]item, len(lookups))
	for i, lookup := range lookups {
		items[i] = item{target: lookup.Target, arg: lookup.Member}
	}
	c.each(ctx, readScript, "", items)
	if err := firstError(items); err != nil {
		return nil, err
	}
	copies := make([]Copy, len(items))
	for i := range items {
		it := &items[i]
		copies[i] = Copy{
			Open:     it.word == "open",
			Lineage:  Lineage{Epoch: it.number(), Base: it.number(), Next: it.number()},
			Snapshot: it.snapshot(),
		}
		copies[i].Parent = it.parent()
		if it.number() == 1 {
			copies[i].Mine = onlyLike
		}
	}
	return copies, nil
}

// reply  for an open copy, its like count and the number of its members
var tallyScript = newTargetScript("flags=no-writes", `
	local h = redis.call('HMGET', state, 'stamp', 'likes')
	if h[1] ~= stamp then return 'ok' end
	return 'ok\n' .. (h[2] or 0) .. '\n' .. redis.call('SCARD', members)`)

// Miscounted picks from targets the open copies whose count differs from their members.
func (c *Copies) Miscounted(ctx context.Context, targets []model.Target) ([]model.Tally, error) {
	items := itemsFor(targets)
	c.each(ctx, tallyScript, "", items)
	var wrong []model.Tally
	for i := range items {
		it := &items[i]
		if count, members := it.number(), it.number(); count != members {
			wrong = append(wrong, model.Tally{
				Target: it.target, Counts: map[string]string{model.Like: strconv.FormatInt(count, 10)}, Actual: map[string]int64{model.Like: members},
			})
		}
	}
	return wrong, firstError(items)
}
