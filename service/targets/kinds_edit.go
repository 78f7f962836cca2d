package targets

import (
	"cmp"
	"context"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

func (k *Kinds) change(ctx context.Context, fn func(context.Context, *postgres.KindsTx) error) error {
	return model.RetryBusy(k.wait, func() error { return k.store.Change(ctx, fn) })
}

// Put creates a kind unless it exists, and adds those of reactions that it lacks.
// A new kind for which none is given gets a like.
func (k *Kinds) Put(ctx context.Context, kind model.Kind, reactions []model.Reaction) (spec *model.KindSpec, created bool, err error) {
	for _, r := range reactions {
		if err := model.CheckReaction("reaction", r.Name); err != nil {
			return nil, false, err
		}
		if err := model.CheckReaction("group", r.Group); err != nil && r.Group != "" {
			return nil, false, err
		}
	}
	err = k.change(ctx, func(ctx context.Context, tx *postgres.KindsTx) error {
		old, wanted := tx.Before.Specs[kind], reactions
		if created = old == nil; created {
			if len(tx.Before.Specs) >= model.MaxKinds {
				return model.Invalidf("there are %d kinds already, which is the limit", model.MaxKinds)
			}
			old = new(model.KindSpec)
			if len(wanted) == 0 {
				wanted = []model.Reaction{{Name: model.Like}}
			}
		}
		added, err := lacking(old, wanted)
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

// lacking picks from wanted the reactions that spec lacks. It refuses one that spec defines otherwise.
func lacking(spec *model.KindSpec, wanted []model.Reaction) (added []model.Reaction, err error) {
	for _, r := range wanted {
		switch old, err := spec.Reaction(r.Name); {
		case err != nil:
			added = append(added, r)
		case old != r:
			return nil, model.Refusef(model.KindConflict,
				"the reaction %s has group %q and private %t, which cannot change; while it is unused it can be deleted",
				old.Name, old.Group, old.Private)
		}
	}
	if total := len(spec.Reactions) + len(added); total > model.MaxReactions {
		return nil, model.Invalidf("a kind may have at most %d reactions, and this one would have %d", model.MaxReactions, total)
	}
	return added, nil
}

// Delete deletes a kind that has no target. One that does not exist is no error.
func (k *Kinds) Delete(ctx context.Context, kind model.Kind) error {
	if kind.BuiltIn() {
		return model.Refusef(model.KindConflict, "the kind %s is built in", kind)
	}
	return k.change(ctx, func(ctx context.Context, tx *postgres.KindsTx) error {
		used, err := tx.DeleteKind(ctx, kind)
		if used {
			return model.Refusef(model.KindConflict, "the kind %s has targets; delete them first", kind)
		}
		return err
	})
}

// DeleteReaction deletes a reaction that no member has given. One that the kind lacks is no error.
func (k *Kinds) DeleteReaction(ctx context.Context, kind model.Kind, name string) error {
	if kind.BuiltIn() && name == model.Like {
		return model.Refusef(model.KindConflict, "the like of a %s is built in", kind)
	}
	return k.change(ctx, func(ctx context.Context, tx *postgres.KindsTx) error {
		if _, err := tx.Before.Find(kind, ""); err != nil {
			return err
		}
		used, err := tx.DeleteReaction(ctx, kind, name)
		if used {
			return model.Refusef(model.KindConflict, "members have given the reaction %s to targets of the kind %s", name, kind)
		}
		return err
	})
}
