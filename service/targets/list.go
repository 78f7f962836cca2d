package targets

import (
	"context"
	"slices"
	"strings"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// MaxRecent is the most recent reactions of a target that a lookup gives.
const MaxRecent = 10

// MaxListTags is the most tags that a list may ask for.
const MaxListTags = 5

// ListFilter picks some targets of a kind.
type ListFilter = postgres.ListFilter

// ListQuery picks and orders the targets of one kind.
type ListQuery struct {
	Kind model.Kind
	// Sort is a reaction, "views", "id" or a formula. It is by id if it is empty.
	Sort string
	ListFilter
}

// List gives a page of targets as their rows have them, so in buffered mode one flush behind. name tells its
// cursors from those of other lists, which its kind and order do if it is empty. It fails if the query's parent does not exist.
func (s *Service) List(ctx context.Context, name string, q ListQuery, paging model.Paging) (page model.Page[*model.Snapshot], err error) {
	query := postgres.ListQuery{ListFilter: q.ListFilter}
	if query.Spec, err = s.kinds.Fresh(ctx, q.Kind, ""); err != nil {
		return page, err
	}
	if query.Order, err = parseOrder(q.Sort, query.Spec); err != nil {
		return page, err
	}
	if name == "" {
		name = "targets " + string(q.Kind) + " by " + query.Order.Count + strings.ToUpper(string(query.Order.Formula))
	}
	listed, err := model.Paginate(paging, name,
		func(after model.Position, limit int) ([]postgres.Listed, error) {
			return s.store.List(ctx, query, after, limit)
		},
		func(last postgres.Listed) model.Position { return last.Position })
	page.Next = listed.Next
	for _, item := range listed.Items {
		page.Items = append(page.Items, item.Snapshot)
	}
	if err == nil && len(page.Items) == 0 && !q.Parent.IsZero() {
		err = s.mustExist(ctx, q.Parent)
	}
	return page, err
}

// parseOrder reads the name of an order. A reaction of the kind comes before anything else of its name.
func parseOrder(sort string, spec *model.KindSpec) (postgres.Order, error) {
	name, malformed := model.ParseReaction(sort)
	if _, err := spec.Reaction(name); err == nil {
		return postgres.Order{Count: name}, nil
	}
	const advice = "sort must be id, score, hot, best, new, views or a reaction of the kind %s, not %.80q"
	switch formula := postgres.Formula(sort); {
	case sort == "" || sort == "id":
		return postgres.Order{}, nil
	case sort == model.Views:
		return postgres.Order{Count: sort}, nil
	case slices.Contains(postgres.Formulas(), formula):
		return postgres.Order{Formula: formula}, nil
	case malformed != nil:
		return postgres.Order{}, model.Invalidf(advice, spec.Kind, sort)
	}
	return postgres.Order{}, model.Refusef(model.ReactionNotFound, advice, spec.Kind, sort)
}

// mustExist fails if the target does not exist, which an empty list does not show.
func (s *Service) mustExist(ctx context.Context, target model.Target) error {
	_, err := s.Get(ctx, target, model.Caller{Backend: true}, model.OtherParts)
	return err
}

// Reactions lists who gave a target one reaction, newest first.
func (s *Service) Reactions(ctx context.Context, target model.Target, reaction string, paging model.Paging) (model.Page[model.Given], error) {
	page, err := model.Paginate(paging, "likes",
		func(after model.Position, limit int) ([]model.Given, error) {
			return s.store.Reactions(ctx, target, reaction, after, limit)
		},
		func(last model.Given) model.Position { return model.Position{At: last.At.UTC(), ID: last.Member} })
	if err != nil || len(page.Items) > 0 {
		return page, err
	}
	if _, err := s.kinds.Fresh(ctx, target.Kind, reaction); err != nil {
		return page, err
	}
	return page, s.mustExist(ctx, target)
}

// PublicReactions lists who gave a target any reaction that is not private, newest first.
func (s *Service) PublicReactions(ctx context.Context, target model.Target, paging model.Paging) (model.Page[model.Given], error) {
	page, err := model.Paginate(paging, "reactions",
		func(after model.Position, limit int) ([]model.Given, error) {
			reaction, member, _ := strings.Cut(after.ID, " ")
			return s.store.PublicReactions(ctx, target, model.Given{Reaction: reaction, Member: member, At: after.At}, limit)
		},
		func(last model.Given) model.Position {
			return model.Position{At: last.At.UTC(), ID: last.Reaction + " " + last.Member}
		})
	if err != nil || len(page.Items) > 0 {
		return page, err
	}
	return page, s.mustExist(ctx, target)
}

// Recent gives up to limit of the newest reactions of each of targets that are not private.
func (s *Service) Recent(ctx context.Context, targets []model.Target, limit int) (map[model.Target][]model.Given, error) {
	distinct := slices.Compact(slices.SortedFunc(slices.Values(targets), model.Target.Compare))
	all, err := s.store.Recent(ctx, distinct, limit)
	recent := map[model.Target][]model.Given{}
	for _, given := range all {
		recent[given.Target] = append(recent[given.Target], given)
	}
	return recent, err
}

// MemberReactions lists the reactions of the caller's member, newest first. kind
// and reaction pick some of them, unless they are empty.
func (s *Service) MemberReactions(ctx context.Context, caller model.Caller, kind model.Kind, reaction string, paging model.Paging) (
	page model.Page[model.Given], err error,
) {
	if reaction != "" {
		if reaction, err = s.kinds.ParseReaction(ctx, kind, reaction); err != nil {
			return page, err
		}
	}
	filter := postgres.ReactionFilter{Reaction: reaction, WithHidden: caller.Backend}
	if kind != "" {
		filter.Kinds = []model.Kind{kind}
		_, err = s.kinds.Fresh(ctx, kind, reaction)
	} else if reaction != "" {
		err = s.kinds.AnyHas(ctx, reaction)
	}
	if err != nil {
		return page, err
	}
	return model.Paginate(paging, "member reactions",
		func(after model.Position, limit int) ([]model.Given, error) {
			kind, rest, _ := strings.Cut(after.ID, " ")
			reaction, id, _ := strings.Cut(rest, " ")
			last := model.Given{Target: model.Target{Kind: model.Kind(kind), ID: id}, Reaction: reaction, At: after.At, Key: after.Count}
			return s.store.MemberReactions(ctx, caller.Member, filter, last, limit)
		},
		func(last model.Given) model.Position {
			return model.Position{At: last.At.UTC(), Count: last.Key, ID: string(last.Kind) + " " + last.Reaction + " " + last.ID}
		})
}

// MemberLikes is MemberReactions for the likes of some built-in kinds. Its cursors have another form.
func (s *Service) MemberLikes(ctx context.Context, caller model.Caller, kinds []model.Kind, paging model.Paging) (model.Page[model.Given], error) {
	filter := postgres.ReactionFilter{Kinds: kinds, Reaction: model.Like, WithHidden: caller.Backend}
	builtIn := model.BuiltInKinds()
	return model.Paginate(paging, "member likes",
		func(after model.Position, limit int) ([]model.Given, error) {
			kind := builtIn[min(int(after.Kind), len(builtIn)-1)]
			last := model.Given{Target: model.Target{Kind: kind, ID: after.ID}, Reaction: model.Like, At: after.At, Key: after.Count}
			return s.store.MemberReactions(ctx, caller.Member, filter, last, limit)
		},
		func(last model.Given) model.Position {
			return model.Position{At: last.At.UTC(), Count: last.Key, Kind: uint8(slices.Index(builtIn, last.Kind)), ID: last.ID}
		})
}
