package likes

import (
	"context"
	"slices"
	"strings"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

// MaxRecent is the most recent reactions of a target that a lookup gives.
const MaxRecent = 10

// OfKind lists the targets of any kind that have owner and tag, where those are
// not empty. order is ByID, ByViews or the name of a reaction. "id" is ByID unless it is such a name.
func (l *Lister) OfKind(ctx context.Context, kind model.Kind, owner, tag string, order model.Order, caller model.Caller, paging model.Paging) (model.Page[model.State], error) {
	spec, err := l.reader.kinds.GetFresh(ctx, kind, "")
	if err == nil && order != model.ByID && order != model.ByViews {
		if _, err = spec.Reaction(string(order)); err != nil && order == "id" {
			order, err = model.ByID, nil
		}
	}
	if err != nil {
		return model.Page[model.State]{}, err
	}
	page, err := model.Paginate(paging, "targets "+string(kind)+" by "+string(order),
		func(after model.Position, limit int) ([]model.Position, error) {
			return l.store.SortedIDs(ctx, kind, likesrepo.TargetFilter{Owner: owner, Tag: tag}, order, after, limit)
		},
		func(last model.Position) model.Position { return last })
	if err != nil {
		return model.Page[model.State]{}, err
	}
	ids := make([]string, len(page.Items))
	for i, item := range page.Items {
		ids[i] = item.ID
	}
	states, err := l.reader.GetMany(ctx, kind, ids, caller, Everything)
	return model.Page[model.State]{Items: states, Next: page.Next}, err
}

// Reactions lists who gave a target one reaction, newest first.
func (l *Lister) Reactions(ctx context.Context, target model.Target, reaction string, paging model.Paging) (page model.Page[model.LikeRow], err error) {
	if !target.Kind.IsLike(reaction) {
		if _, err := l.reader.kinds.GetFresh(ctx, target.Kind, reaction); err != nil {
			return page, err
		}
	}
	page, err = model.Paginate(paging, "likes",
		func(after model.Position, limit int) ([]model.LikeRow, error) {
			return l.store.Reactions(ctx, target, reaction, after, limit)
		},
		func(last model.LikeRow) model.Position { return model.Position{At: last.At.UTC(), ID: last.Member} })
	if err == nil && len(page.Items) == 0 {
		err = l.mustExist(ctx, target)
	}
	return page, err
}

// Recent gives, by id, up to limit of the newest reactions of each of states that
// are not private. They are targets of one kind, with their Details.
func (l *Lister) Recent(ctx context.Context, states []model.State, limit int) (map[string][]model.LikeRow, error) {
	if len(states) == 0 {
		return nil, nil
	}
	var ids, names []string
	for _, state := range states {
		ids = append(ids, state.ID)
	}
	spec := states[0].Spec
	for _, r := range spec.Reactions {
		if !r.Private && slices.ContainsFunc(states, func(s model.State) bool { return s.Count(spec.Kind, r.Name) != 0 }) {
			names = append(names, r.Name)
		}
	}
	slices.Sort(ids)
	rows, err := l.store.Recent(ctx, spec.Kind, slices.Compact(ids), names, limit)
	recent := map[string][]model.LikeRow{}
	for _, row := range rows {
		recent[row.ID] = append(recent[row.ID], row)
	}
	return recent, err
}

// MemberReactions lists the reactions of the caller's member, newest first. kind
// and reaction pick some of them, unless they are empty.
func (l *Lister) MemberReactions(ctx context.Context, caller model.Caller, kind model.Kind, reaction string, paging model.Paging) (page model.Page[model.LikeRow], err error) {
	if kind != "" {
		_, err = l.reader.kinds.GetFresh(ctx, kind, reaction)
	} else if reaction != "" {
		err = l.reader.kinds.AnyHas(ctx, reaction)
	}
	if err != nil {
		return page, err
	}
	filter := likesrepo.ReactionFilter{Reaction: reaction, WithHidden: caller.Backend}
	if kind != "" {
		filter.Kinds = []model.Kind{kind}
	}
	return model.Paginate(paging, "member reactions",
		func(after model.Position, limit int) ([]model.LikeRow, error) {
			kind, rest, _ := strings.Cut(after.ID, " ")
			last := model.LikeRow{At: after.At, Kind: model.Kind(kind)}
			last.Reaction, last.ID, _ = strings.Cut(rest, " ")
			return l.store.MemberReactions(ctx, caller.Member, filter, last, limit)
		},
		func(last model.LikeRow) model.Position {
			return model.Position{At: last.At.UTC(), ID: string(last.Kind) + " " + last.Reaction + " " + last.ID}
		})
}
