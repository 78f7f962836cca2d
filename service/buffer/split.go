package buffer

import (
	"context"
	"errors"

	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/model"
)

// ForMode gives the store for likes and the one for views. Each is s if those
// are buffered, and otherwise PostgreSQL. readLikes must read from the first.
func (s *Store) ForMode(readLikes model.ReadFunc) (likes, views commit.Store) {
	switch stored := s.buffer.config.Mode; {
	case !stored.LikesBuffered:
		return s.buffer.db, splitStore{views: s, readLikes: readLikes}
	case !stored.ViewsBuffered:
		return s, splitStore{views: s.buffer.db, readLikes: readLikes}
	default:
		return s, s
	}
}

// splitStore counts views in one store while likes are counted in the other.
// A view is answered with the whole board, so the likes are read first: a read
// that failed after the write could no longer say that nothing was applied.
type splitStore struct {
	views     commit.Store
	readLikes model.ReadFunc
}

func (s splitStore) Write(ctx context.Context, kind model.Kind, changes []*model.Change) {
	s.withLikes(ctx, kind, changes, func(views []*model.Change) { s.views.Write(ctx, kind, views) })
}

func (s splitStore) WriteSlow(ctx context.Context, kind model.Kind, changes []*model.Change) {
	s.withLikes(ctx, kind, changes, func(views []*model.Change) { s.views.WriteSlow(ctx, kind, views) })
}

func (s splitStore) withLikes(ctx context.Context, kind model.Kind, changes []*model.Change, write func([]*model.Change)) {
	var lookups []model.Lookup
	views := make([]*model.Change, len(changes))
	for i, change := range changes {
		views[i] = &model.Change{ID: change.ID, Views: change.Views, Create: change.Create}
		lookups = append(lookups, model.Lookup{ID: change.ID})
		for _, member := range change.Members {
			lookups = append(lookups, model.Lookup{ID: change.ID, Member: member.ID})
		}
	}
	likes, err := s.readLikes(ctx, kind, lookups)
	if errors.Is(err, redisx.ErrNodeDown) {
		// Try each shard alone, so that only the boards on that node of the Cluster fail.
		shards := map[int][]*model.Change{}
		for _, change := range changes {
			shard := redisx.ShardOf(change.ID)
			shards[shard] = append(shards[shard], change)
		}
		if len(shards) > 1 {
			for _, some := range shards {
				s.withLikes(ctx, kind, some, write)
			}
			return
		}
	}
	if err != nil {
		model.Fail(changes, err)
		return
	}
	write(views)

	for i, change := range changes {
		change.Before, change.Err = views[i].Before, views[i].Err
		change.Before.Likes = 0 // As for a board that the view has just created.
		if likes[0] != nil {
			change.Before.Likes = likes[0].Likes
		}
		for j := range change.Members {
			change.Members[j].Liked = likes[1+j] != nil && likes[1+j].Liked
		}
		likes = likes[1+len(change.Members):]
	}
}
