package buffer

import (
	"context"

	bufferrepo "github.com/likelock/likelock/repository/buffer"
	"github.com/likelock/likelock/service/model"
)

// Reader reads targets whose likes, views or both are buffered.
type Reader struct {
	redis      *bufferrepo.Buffer
	mode       model.StoredMode
	readStored model.ReadFunc
}

// NewReader returns a reader that gets from readStored what Redis does not have.
func (b *Buffer) NewReader(readStored model.ReadFunc) *Reader {
	return &Reader{redis: b.redis, mode: b.config.Mode, readStored: readStored}
}

// ReadLikes is a ReadFunc whose views may be out of date, so that it needs only the store of the likes.
func (r *Reader) ReadLikes(ctx context.Context, kind model.Kind, lookups []model.Lookup) ([]*model.State, error) {
	return r.read(ctx, kind, lookups, false)
}

// Read is a ReadFunc for likes and views together. A comment's views are never buffered, so
// its Views is right only if the lookup is Detailed, which always reads the row.
func (r *Reader) Read(ctx context.Context, kind model.Kind, lookups []model.Lookup) ([]*model.State, error) {
	return r.read(ctx, kind, lookups, kind == model.Board)
}

// read takes the likes and the views each from Redis or from PostgreSQL. It
// never loads a target: one that Redis lacks has nothing pending.
func (r *Reader) read(ctx context.Context, kind model.Kind, lookups []model.Lookup, withViews bool) ([]*model.State, error) {
	likesInRedis, viewsInRedis := r.mode.LikesBuffered && kind.BuiltIn(), r.mode.ViewsBuffered && withViews
	if !likesInRedis && !viewsInRedis {
		return r.readStored(ctx, kind, lookups)
	}
	// Redis comes first. A copy that is not open cannot change, so if the row
	// has moved on from it by the second read, the row is the newer.
	copies, err := r.redis.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	var (
		states    = make([]*model.State, len(lookups))
		needRows  []model.Lookup
		positions []int
	)
	for i := range copies {
		if copies[i].Open && likesInRedis && (viewsInRedis || !withViews) && !lookups[i].Detailed {
			states[i] = &copies[i].State
		} else {
			needRows, positions = append(needRows, lookups[i]), append(positions, i)
		}
	}
	if len(needRows) == 0 {
		return states, nil
	}

	rows, err := r.readStored(ctx, kind, needRows)
	if err != nil {
		return nil, err
	}
	for j, i := range positions {
		row, buffered := rows[j], copies[i]
		if row != nil && (buffered.Open || buffered.Continues(row.Version, r.mode.ValidFrom)) {
			if likesInRedis {
				row.Likes, row.Liked = buffered.Likes, buffered.Liked
			}
			if viewsInRedis {
				row.Views = buffered.Views
			}
		}
		states[i] = row
	}
	return states, nil
}
