package service

import (
	"context"

	"github.com/likelock/likelock/repository"
)

// splitStore counts views in one store while likes are counted in the other.
// A view is answered with the whole board, so the likes are read first: a read
// that failed after the write could no longer say that nothing was applied.
type splitStore struct {
	views     store
	readLikes func(context.Context, repository.Kind, []repository.Lookup) ([]*repository.State, error)
}

func (s splitStore) Write(ctx context.Context, kind repository.Kind, changes []*repository.Change) {
	s.withLikes(ctx, kind, changes, func(views []*repository.Change) { s.views.Write(ctx, kind, views) })
}

func (s splitStore) WriteAside(ctx context.Context, kind repository.Kind, changes []*repository.Change) {
	s.withLikes(ctx, kind, changes, func(views []*repository.Change) { s.views.WriteAside(ctx, kind, views) })
}

func (s splitStore) withLikes(ctx context.Context, kind repository.Kind, changes []*repository.Change, write func([]*repository.Change)) {
	var lookups []repository.Lookup
	views := make([]*repository.Change, len(changes))
	for i, change := range changes {
		views[i] = &repository.Change{ID: change.ID, Views: change.Views, Create: change.Create}
		lookups = append(lookups, repository.Lookup{ID: change.ID})
		for _, member := range change.Members {
			lookups = append(lookups, repository.Lookup{ID: change.ID, Member: member.ID})
		}
	}
	likes, err := s.readLikes(ctx, kind, lookups)
	if err != nil {
		repository.Fail(changes, err)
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
