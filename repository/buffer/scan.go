package buffer

import (
	"context"
	"iter"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/model"
)

// scanSize is about how many ids one step of a scan returns.
const scanSize = 256

// Dirty yields the ids in one shard that need a flush, some at a time. Every
// id that is dirty throughout comes at least once.
func (b *Buffer) Dirty(ctx context.Context, kind model.Kind, shard int) iter.Seq2[[]string, error] {
	return scan(func(cursor uint64) ([]string, uint64, error) {
		return b.redis.SScan(ctx, b.shards[kind][shard].Dirty, cursor, "", scanSize).Result()
	})
}

// Loaded is Dirty for all the ids that have a copy.
func (b *Buffer) Loaded(ctx context.Context, kind model.Kind, shard int) iter.Seq2[[]string, error] {
	return scan(func(cursor uint64) ([]string, uint64, error) {
		pairs, cursor, err := b.redis.ZScan(ctx, b.shards[kind][shard].Loaded, cursor, "", scanSize).Result()
		ids := make([]string, len(pairs)/2)
		for i := range ids {
			ids[i] = pairs[2*i]
		}
		return ids, cursor, err
	})
}

func scan(step func(cursor uint64) ([]string, uint64, error)) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for cursor := uint64(0); ; {
			ids, next, err := step(cursor)
			if err != nil {
				yield(nil, redisx.Unavailable(err))
				return
			}
			if (len(ids) > 0 && !yield(ids, nil)) || next == 0 {
				return
			}
			cursor = next
		}
	}
}
