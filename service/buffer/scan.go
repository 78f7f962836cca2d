package buffer

import (
	"context"
	"iter"

	bufferrepo "github.com/likelock/likelock/repository/buffer"
	"github.com/likelock/likelock/service/model"
)

// scan is the Dirty or Loaded method of the copies in Redis.
type scan func(context.Context, model.Kind, int) iter.Seq2[[]string, error]

// visit calls fn with all the ids that ids yields, some at a time, until the first error.
func visit(ctx context.Context, ids scan, fn func(kind model.Kind, ids []string) error) error {
	for kind, shard := range bufferrepo.Shards() {
		for some, err := range ids(ctx, kind, shard) {
			if err == nil {
				err = fn(kind, some)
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
	return visit(ctx, b.redis.Loaded, func(kind model.Kind, ids []string) error {
		return b.Editor.Each(ctx, ids, evict(kind))
	})
}

// EachLiked calls fn with the targets that have unflushed changes and that member likes, some at a time.
func (b *Buffer) EachLiked(ctx context.Context, member string, fn func(kind model.Kind, ids []string) error) error {
	return visit(ctx, b.redis.Dirty, func(kind model.Kind, ids []string) error {
		copies, err := b.redis.Read(ctx, kind, model.Lookups(ids, member))
		if err != nil {
			return err
		}
		var liked []string
		for _, buffered := range copies {
			if buffered.Liked {
				liked = append(liked, buffered.ID)
			}
		}
		return fn(kind, liked)
	})
}

// Miscounted finds the copies whose like count is not the number of their members.
func (b *Buffer) Miscounted(ctx context.Context) (wrong []model.Tally, err error) {
	if !b.config.Mode.LikesBuffered {
		return nil, nil
	}
	err = visit(ctx, b.redis.Loaded, func(kind model.Kind, ids []string) error {
		found, err := b.redis.Miscounted(ctx, kind, ids)
		wrong = append(wrong, found...)
		return err
	})
	return wrong, err
}
