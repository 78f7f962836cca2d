package redisstore

import (
	"context"
	"iter"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// scanSize is about how many ids one step of a scan returns.
const scanSize = 256

// Dirty yields the targets in one shard that need a flush, some at a time. Every
// one that is dirty throughout comes at least once.
func (c *Copies) Dirty(ctx context.Context, kind model.Kind, shard int) iter.Seq2[[]model.Target, error] {
	return scanTargets(kind, func(cursor uint64) ([]string, uint64, error) {
		return c.redis.SScan(ctx, c.shards[kind][shard].Dirty, cursor, "", scanSize).Result()
	})
}

// Loaded is Dirty for all the targets that have a copy.
func (c *Copies) Loaded(ctx context.Context, kind model.Kind, shard int) iter.Seq2[[]model.Target, error] {
	return scanTargets(kind, func(cursor uint64) ([]string, uint64, error) {
		pairs, cursor, err := c.redis.ZScan(ctx, c.shards[kind][shard].Loaded, cursor, "", scanSize).Result()
		ids := make([]string, len(pairs)/2)
		for i := range ids {
			ids[i] = pairs[2*i]
		}
		return ids, cursor, err
	})
}

func scanTargets(kind model.Kind, step func(cursor uint64) ([]string, uint64, error)) iter.Seq2[[]model.Target, error] {
	return func(yield func([]model.Target, error) bool) {
		for cursor := uint64(0); ; {
			ids, next, err := step(cursor)
			if err != nil {
				yield(nil, redisx.Unavailable(err))
				return
			}
			if (len(ids) > 0 && !yield(kind.Targets(ids), nil)) || next == 0 {
				return
			}
			cursor = next
		}
	}
}
