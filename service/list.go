package service

import (
	"context"

	"github.com/likelock/likelock/repository"
)

// Targets lists the boards, or with kind Comment the comments of board. Liked
// is filled in unless member is empty.
func (s *Service) Targets(ctx context.Context, kind repository.Kind, board string, order repository.Order, member string, paging Paging) (Page[repository.State], error) {
	page, err := paginate(paging, kind.String()+"s by "+string(order),
		func(after repository.Position, limit int) ([]repository.State, error) {
			return s.db.Targets(ctx, kind, board, order, after, limit)
		},
		func(last repository.State) repository.Position {
			return repository.Position{Rank: order.Rank(last), ID: last.ID}
		})
	switch {
	case err != nil:
		return page, err
	case len(page.Items) == 0 && kind == repository.Comment:
		return page, s.mustExist(ctx, repository.Target{Kind: repository.Board, ID: board})
	case len(page.Items) == 0 || member == "":
		return page, nil
	}

	lookups := make([]repository.Lookup, len(page.Items))
	for i, item := range page.Items {
		lookups[i] = repository.Lookup{ID: item.ID, Member: member}
	}
	states, err := s.readLikes(ctx, kind, lookups)
	for i, state := range states {
		page.Items[i].Liked = state != nil && state.Liked
	}
	return page, err
}

// Likes lists who likes a target, newest first.
func (s *Service) Likes(ctx context.Context, target repository.Target, paging Paging) (Page[repository.LikeRow], error) {
	page, err := paginate(paging, "likes",
		func(after repository.Position, limit int) ([]repository.LikeRow, error) {
			return s.db.Likes(ctx, target, after, limit)
		},
		func(last repository.LikeRow) repository.Position {
			return repository.Position{At: last.At.UTC(), ID: last.Member}
		})
	if err == nil && len(page.Items) == 0 {
		err = s.mustExist(ctx, target)
	}
	return page, err
}

// MemberLikes lists what a member likes, among the given kinds, newest first.
func (s *Service) MemberLikes(ctx context.Context, member string, kinds []repository.Kind, paging Paging) (Page[repository.LikeRow], error) {
	return paginate(paging, "member likes",
		func(after repository.Position, limit int) ([]repository.LikeRow, error) {
			return s.db.MemberLikes(ctx, member, kinds, after, limit)
		},
		func(last repository.LikeRow) repository.Position {
			return repository.Position{At: last.At.UTC(), Kind: last.Kind, ID: last.ID}
		})
}

// mustExist tells an empty list from one whose owner is missing.
func (s *Service) mustExist(ctx context.Context, target repository.Target) error {
	_, err := s.readOne(ctx, target, "", s.db.Read)
	return err
}
