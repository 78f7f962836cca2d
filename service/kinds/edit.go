package kinds

import (
	"cmp"
	"context"
	"slices"
	"time"

	kindsrepo "github.com/likelock/likelock/repository/kinds"
	"github.com/likelock/likelock/service/model"
)

// Editor adds and deletes kinds and their reactions.
type Editor struct {
	store *kindsrepo.Store
	// wait is how long a change waits for another.
	wait time.Duration
}

// NewEditor returns an editor.
func NewEditor(store *kindsrepo.Store, wait time.Duration) *Editor {
	return &Editor{store: store, wait: wait}
}

func (e *Editor) change(ctx context.Context, fn func(context.Context, *kindsrepo.Tx) error) error {
	return model.RetryBusy(e.wait, func() error { return e.store.Change(ctx, fn) })
}

// Put creates a kind unless it exists, and adds those of reactions that it lacks.
// A new kind for which none is given gets a like.
func (e *Editor) Put(ctx context.Context, kind model.Kind, reactions []model.Reaction) (spec *model.KindSpec, created bool, err error) {
	for _, r := range reactions {
		if err := model.CheckReaction("reaction", r.Name); err != nil {
			return nil, false, err
		}
		if err := model.CheckReaction("group", r.Group); err != nil && r.Group != "" {
			return nil, false, err
		}
	}
	err = e.change(ctx, func(ctx context.Context, tx *kindsrepo.Tx) error {
		old, wanted := tx.Before.Kinds[kind], reactions
		if created = old == nil; created {
			if len(tx.Before.Kinds) >= model.MaxKinds {
				return model.Invalidf("there are %d kinds already, which is the limit", model.MaxKinds)
			}
			if old = new(model.KindSpec); len(wanted) == 0 {
				wanted = []model.Reaction{{Name: model.LikeName}}
			}
		}
		added, err := missing(old, wanted)
		if err != nil {
			return err
		}
		spec = &model.KindSpec{Kind: kind, Reactions: slices.Concat(old.Reactions, added)}
		slices.SortFunc(spec.Reactions, func(a, b model.Reaction) int { return cmp.Compare(a.Name, b.Name) })
		if len(added) == 0 {
			return nil
		}
		return tx.Add(ctx, kind, added)
	})
	return spec, created, err
}

// missing picks from wanted the reactions that spec lacks. It refuses one that spec defines otherwise.
func missing(spec *model.KindSpec, wanted []model.Reaction) (added []model.Reaction, err error) {
	for _, r := range wanted {
		switch old, err := spec.Reaction(r.Name); {
		case err != nil:
			added = append(added, r)
		case old != r:
			return nil, model.Refusef(model.KindConflict,
				"the reaction %s has group %q and private %t, which cannot change; while it is unused it can be deleted", old.Name, old.Group, old.Private)
		}
	}
	if total := len(spec.Reactions) + len(added); total > model.MaxReactions {
		return nil, model.Invalidf("a kind may have at most %d reactions, and this one would have %d", model.MaxReactions, total)
	}
	return added, nil
}

// DeleteKind deletes a kind that has no target. One that does not exist is no error.
func (e *Editor) DeleteKind(ctx context.Context, kind model.Kind) error {
	if kind.BuiltIn() {
		return model.Refusef(model.KindConflict, "the kind %s is built in", kind)
	}
	return e.change(ctx, func(ctx context.Context, tx *kindsrepo.Tx) error {
		used, err := tx.DeleteKind(ctx, kind)
		if used {
			return model.Refusef(model.KindConflict, "the kind %s has targets; delete them first", kind)
		}
		return err
	})
}

// DeleteReaction deletes a reaction that no member has given. One that the kind lacks is no error.
func (e *Editor) DeleteReaction(ctx context.Context, kind model.Kind, name string) error {
	if kind.IsLike(name) {
		return model.Refusef(model.KindConflict, "the like of a %s is built in", kind)
	}
	return e.change(ctx, func(ctx context.Context, tx *kindsrepo.Tx) error {
		if _, err := find(tx.Before, kind, ""); err != nil {
			return err
		}
		used, err := tx.DeleteReaction(ctx, kind, name)
		if used {
			return model.Refusef(model.KindConflict, "members have given the reaction %s to targets of the kind %s", name, kind)
		}
		return err
	})
}
