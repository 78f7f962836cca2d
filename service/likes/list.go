package likes

import (
	"cmp"
	"context"
	"slices"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

// Lister returns pages of targets and reactions. PostgreSQL picks and orders the items, so in
// buffered mode a page is one flush behind. Liked in Targets, and the counts in OfKind, come
// from the Reader and are current.
type Lister struct {
	store  *likesrepo.Store
	reader *Reader
}

// NewLister returns a lister.
func NewLister(store *likesrepo.Store, reader *Reader) *Lister {
	return &Lister{store: store, reader: reader}
}

// Targets lists the boards, or with kind Comment the comments of board. Liked
// is filled in unless member is empty.
func (l *Lister) Targets(ctx context.Context, kind model.Kind, board string, order model.Order, member string, paging model.Paging) (model.Page[model.State], error) {
	listed, err := model.Paginate(paging, string(kind)+"s by "+cmp.Or(string(order), "id"),
		func(after model.Position, limit int) ([]likesrepo.Listed, error) {
			return l.store.Targets(ctx, kind, board, order, after, limit)
		},
		func(last likesrepo.Listed) model.Position { return model.Position{Rank: last.Rank, ID: last.ID} })
	page := model.Page[model.State]{Next: listed.Next}
	for _, item := range listed.Items {
		page.Items = append(page.Items, item.State)
	}
	switch {
	case err != nil:
		return page, err
	case len(page.Items) == 0 && kind == model.Comment:
		return page, l.mustExist(ctx, model.Target{Kind: model.Board, ID: board})
	case len(page.Items) == 0 || member == "":
		return page, nil
	}

	lookups := make([]model.Lookup, len(page.Items))
	for i, item := range page.Items {
		lookups[i] = model.Lookup{ID: item.ID, Member: member}
	}
	states, err := l.reader.readLikes(ctx, kind, lookups)
	for i, state := range states {
		page.Items[i].Liked = state != nil && state.Liked
	}
	return page, err
}

// MemberLikes lists what the caller's member likes, among the given kinds, newest first.
func (l *Lister) MemberLikes(ctx context.Context, caller model.Caller, kinds []model.Kind, paging model.Paging) (model.Page[model.LikeRow], error) {
	filter, builtIn := likesrepo.ReactionFilter{Kinds: kinds, Reaction: model.LikeName, WithHidden: caller.Backend}, model.BuiltInKinds()
	return model.Paginate(paging, "member likes",
		func(after model.Position, limit int) ([]model.LikeRow, error) {
			last := model.LikeRow{At: after.At, Kind: builtIn[min(int(after.Kind), len(builtIn)-1)], Reaction: model.LikeName, ID: after.ID}
			return l.store.MemberReactions(ctx, caller.Member, filter, last, limit)
		},
		func(last model.LikeRow) model.Position {
			return model.Position{At: last.At.UTC(), Kind: uint8(slices.Index(builtIn, last.Kind)), ID: last.ID}
		})
}

// mustExist fails if the target does not exist, which an empty list does not show.
func (l *Lister) mustExist(ctx context.Context, target model.Target) error {
	states, err := l.store.Read(ctx, target.Kind, []model.Lookup{{ID: target.ID}})
	if err == nil && states[0] == nil {
		return model.NotFoundError{Target: target}
	}
	return err
}
