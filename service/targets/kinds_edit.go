package targets

import (
	"cmp"
	"context"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

func (k *Kinds) change(ctx context.Context, fn func(context.Context, *postgres.KindsTx) error) error {
	return model.RetryBusy(k.wait, func() error { return k.store.Change(ctx, fn) })
}

// KindPatch is what to set on a kind. A nil field stays as it is.
type KindPatch struct {
	Reactions map[string]ReactionPatch `json:"reactions"`
	Emoji     *bool                    `json:"emoji"`
	HotHours  *float64                 `json:"hot_hours"`
}

// ReactionPatch defines a reaction, or changes its settings. Group and Private cannot change, and must be repeated.
type ReactionPatch struct {
	Group   string `json:"group,omitempty"`
	Private bool   `json:"private,omitempty"`
	// Weight is whole. It is read as any number, so that the error for a fraction can say what is allowed.
	Weight  *float64 `json:"weight"`
	Self    *bool    `json:"self"`
	Guests  *bool    `json:"guests"`
	Retired *bool    `json:"retired"`
}

// Put creates a kind unless it exists, and applies patch. A new kind for which no reaction is given gets a like.
func (k *Kinds) Put(ctx context.Context, kind model.Kind, patch KindPatch) (spec *model.KindSpec, created bool, err error) {
	if err := patch.check(); err != nil {
		return nil, false, err
	}
	err = k.change(ctx, func(ctx context.Context, tx *postgres.KindsTx) (err error) {
		old, wanted := tx.Before.Specs[kind], patch
		if created = old == nil; created {
			if len(tx.Before.Specs) >= model.MaxKinds {
				return model.Invalidf("there are %d kinds already, which is the limit", model.MaxKinds)
			}
			old = &model.KindSpec{Kind: kind, HotHours: model.DefaultHotHours}
			if len(wanted.Reactions) == 0 {
				wanted.Reactions = map[string]ReactionPatch{model.Like: {}}
			}
		}
		if spec, err = wanted.applyTo(*old); err != nil || reflect.DeepEqual(spec, old) {
			return err
		}
		return tx.Save(ctx, spec, changesOrders(old, spec))
	})
	// Redis cannot tell other servers that their copies are out of date. A repeat waits too, since the first call may not have.
	if like := patch.Reactions[model.Like]; err == nil && k.buffer.Holds(kind)&model.LikesPart != 0 && cmp.Or(like.Self, like.Guests, like.Retired) != nil {
		background.Sleep(ctx, model.SpreadLimit)
	}
	return spec, created, err
}

// changesOrders says whether a target may have another place under spec than under old. A new reaction has no counts.
func changesOrders(old, spec *model.KindSpec) bool {
	return old.HotHours != spec.HotHours || slices.ContainsFunc(old.Reactions, func(before model.Reaction) bool {
		after, _ := spec.Reaction(before.Name) // A patch removes none.
		return after.Weight != before.Weight
	})
}

func (p KindPatch) check() error {
	if hours := p.HotHours; hours != nil && (*hours < model.MinHotHours || *hours > model.MaxHotHours) {
		return model.Invalidf("hot_hours must be a number from %d to %d, not %v", model.MinHotHours, model.MaxHotHours, *hours)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Reactions)) {
		r := p.Reactions[name]
		if err := model.CheckReaction("reaction", name); err != nil {
			return err
		}
		if err := model.CheckReaction("group", r.Group); err != nil && r.Group != "" {
			return err
		}
		switch weight := *cmp.Or(r.Weight, new(0.0)); {
		case weight != math.Trunc(weight) || math.Abs(weight) > model.MaxWeight:
			return model.Invalidf("the weight of %s must be a whole number from -%d to %[2]d, not %v", name, model.MaxWeight, weight)
		case weight != 0 && r.Private:
			return model.Invalidf("the weight of %s must be 0, since it is private and a score is not", name)
		}
	}
	return nil
}

// applyTo gives a changed copy of spec. It refuses a reaction that spec defines otherwise.
func (p KindPatch) applyTo(spec model.KindSpec) (*model.KindSpec, error) {
	spec.Emoji, spec.HotHours = *cmp.Or(p.Emoji, &spec.Emoji), *cmp.Or(p.HotHours, &spec.HotHours)
	spec.Reactions = slices.Clone(spec.Reactions)
	for name, patch := range p.Reactions {
		i, found := slices.BinarySearchFunc(spec.Reactions, name, func(r model.Reaction, name string) int { return cmp.Compare(r.Name, name) })
		if !found {
			added := model.Reaction{Name: name, Group: patch.Group, Private: patch.Private}
			if !added.Private {
				added.Weight = model.DefaultWeight(name)
			}
			spec.Reactions = slices.Insert(spec.Reactions, i, added)
		}
		r := &spec.Reactions[i]
		if r.Group != patch.Group || r.Private != patch.Private {
			return nil, model.Refusef(model.KindConflict,
				"the reaction %s has group %q and private %t, which cannot change; while it is unused it can be deleted", name, r.Group, r.Private)
		}
		r.Weight = int64(*cmp.Or(patch.Weight, new(float64(r.Weight))))
		r.OthersOnly = !*cmp.Or(patch.Self, new(!r.OthersOnly))
		r.Guests, r.Retired = *cmp.Or(patch.Guests, &r.Guests), *cmp.Or(patch.Retired, &r.Retired)
	}

	switch inUse := len(slices.DeleteFunc(slices.Clone(spec.Reactions), func(r model.Reaction) bool { return r.Retired })); {
	case inUse > model.MaxReactions:
		return nil, model.Invalidf("a kind may have at most %d reactions that are not retired, and this one would have %d", model.MaxReactions, inUse)
	case len(spec.Reactions) > model.MaxWithRetired:
		return nil, model.Invalidf("a kind may have at most %d reactions with the retired ones", model.MaxWithRetired)
	}
	return &spec, nil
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
	if model.IsEmoji(name) {
		return model.Invalidf(`an emoji is not defined by its kind; "emoji":false stops them all`)
	}
	return k.change(ctx, func(ctx context.Context, tx *postgres.KindsTx) error {
		if _, err := tx.Before.Find(kind, ""); err != nil {
			return err
		}
		used, err := tx.DeleteReaction(ctx, kind, name)
		if used {
			return model.Refusef(model.KindConflict, `members have given the reaction %s to targets of the kind %s; "retired":true stops new ones`, name, kind)
		}
		return err
	})
}
