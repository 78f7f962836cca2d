package buffer

import (
	"context"
	"iter"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

// scan is the Dirty or Loaded method of the copies in Redis.
type scan func(context.Context, model.Kind, int) iter.Seq2[[]model.Target, error]

// visit calls fn with all the targets that all yields, some at a time, until the first error.
func visit(ctx context.Context, all scan, fn func([]model.Target) error) error {
	for kind, shard := range redisstore.Shards() {
		for some, err := range all(ctx, kind, shard) {
			if err == nil {
				err = fn(some)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Drain saves all that is pending, and drops every copy. It ends a switch of mode.
func (b *Buffer) Drain(ctx context.Context) error {
	return visit(ctx, b.redis.Loaded, func(some []model.Target) error { return b.editor.Each(ctx, some, evict) })
}

// Unflushed flushes, and then lists the member's likes of the targets that still have unflushed changes.
//
// Without the flush, a like that was given and taken back would still be in a log, and an older snapshot of Redis could
// revive it after an erasure. The failure of a single target is ignored: if the member likes it, it is in the list.
func (b *Buffer) Unflushed(ctx context.Context, member string) (liked []model.Given, err error) {
	if err := b.Flush(ctx); model.StoreFailed(err) {
		return nil, err
	}
	seen := map[model.Target]bool{} // A scan may repeat a target.
	err = visit(ctx, b.redis.Dirty, func(some []model.Target) error {
		copies, err := b.redis.Read(ctx, model.Lookups(some, member, model.LikesPart))
		for _, buffered := range copies {
			if buffered.Has(model.Like) && !seen[buffered.Target] {
				seen[buffered.Target] = true
				liked = append(liked, model.Given{Target: buffered.Target, Reaction: model.Like, Member: member})
			}
		}
		return err
	})
	return liked, err
}

// Miscounted finds the copies whose like count is not the number of their members: that of only, unless it is the zero Target.
func (b *Buffer) Miscounted(ctx context.Context, only model.Target) (wrong []model.Tally, err error) {
	check := func(some []model.Target) error {
		found, err := b.redis.Miscounted(ctx, some)
		wrong = append(wrong, found...)
		return err
	}
	switch {
	case !b.config.Mode.LikesBuffered:
	case only.IsZero():
		err = visit(ctx, b.redis.Loaded, check)
	case b.Holds(only.Kind) != 0:
		err = check([]model.Target{only})
	}
	return wrong, err
}
