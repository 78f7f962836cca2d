package commit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// fold merges one target's ops into their net change. What an op may do depends on whether the
// target is open, locked or hidden. fold assumes the expected one of those, and the store
// refuses the change with ErrOtherState if that is wrong.
func fold(ops []*op, expected model.Moderation, seen model.Revisions) *model.Change {
	change := &model.Change{
		ID: ops[0].Target.ID, Expected: expected, Seen: model.Revisions{Bans: seen.Bans},
		Members: make([]model.MemberChange, 0, len(ops)),
	}
	slots := make(map[string]int, len(ops))
	for _, op := range ops {
		if !op.Caller.Sees(expected) {
			continue
		}
		change.Create = change.Create || op.Create
		change.Detailed = change.Detailed || op.detailed()
		change.Seen.Kinds = cmp.Or(change.Seen.Kinds, op.KindsRevision)
		if op.Effect == model.Keep {
			change.Views++
		}
		if op.Caller.Member == "" {
			continue
		}
		slot, known := slots[op.Caller.Member]
		if !known {
			slot = len(change.Members)
			slots[op.Caller.Member] = slot
			change.Members = append(change.Members, model.MemberChange{ID: op.Caller.Member})
		}
		if op.slot = slot; expected == model.Locked && op.mayNotAdd == nil {
			op.mayNotAdd = model.Refusef(model.TargetLocked, "%s %q is locked, and takes no new reaction", op.Target.Kind, op.Target.ID)
		}
		op.addTo(&change.Members[slot])
	}
	return change
}

func (o *op) detailed() bool { return o.Detailed || o.Other != "" }

// allowedEffect is the part of the op's effect that it may have.
func (o *op) allowedEffect() model.Effect {
	if o.mayNotAdd != nil {
		return o.Effect &^ model.Like
	}
	return o.Effect
}

// addTo folds the op into its member's change.
func (o *op) addTo(member *model.MemberChange) {
	effect := o.allowedEffect()
	if o.Other == "" {
		extend(&member.Effect, &member.At, effect, o.At)
		return
	}
	other := func(name string, effect model.Effect) {
		i := slices.IndexFunc(member.Others, func(r model.ReactionChange) bool { return r.Name == name })
		if i < 0 {
			i, member.Others = len(member.Others), append(member.Others, model.ReactionChange{Name: name})
		}
		extend(&member.Others[i].Effect, &member.Others[i].At, effect, o.At)
	}
	other(o.Other, effect)
	if effect == model.Like {
		for _, name := range o.Replaces {
			other(name, model.Unlike)
		}
	}
}

// extend follows the effect so far with next. A reaction that is added gets the
// time of the op that last found it absent.
func extend(soFar *model.Effect, at *time.Time, next model.Effect, nextAt time.Time) {
	if !soFar.Apply(false) {
		*at = nextAt
	}
	*soFar = soFar.Then(next)
}

// answer replays ops from the state before their change, and finishes each
// with the state right after it.
func answer(ops []*op, change *model.Change) {
	state := change.Before
	if state.Details != nil && state.Counts == nil {
		state.Counts = map[string]int64{}
	}
	for _, op := range ops {
		if !op.Caller.Sees(change.Expected) {
			op.finish(model.NotFoundError{Target: op.Target})
			continue
		}
		if op.Effect == model.Keep {
			state.Views++
		}
		member := new(model.MemberChange)
		if op.Caller.Member != "" {
			member = &change.Members[op.slot]
		}
		err := op.replay(&state, member)

		op.result.State = state
		op.result.Liked, op.result.Details = member.Liked, nil
		if op.detailed() && state.Details != nil {
			op.result.Details = &model.Details{Labels: state.Labels, Counts: maps.Clone(state.Counts), Mine: slices.Clone(member.Mine)}
		}
		op.finish(err)
	}
}

// replay applies the op to a target and a member in memory, unless it is refused.
func (o *op) replay(state *model.State, member *model.MemberChange) error {
	had := member.Liked
	if o.Other != "" {
		had = slices.Contains(member.Mine, o.Other)
	}
	has := o.Effect.Apply(had)
	if has && !had && o.mayNotAdd != nil {
		return o.mayNotAdd
	}
	o.result.Changed = has != had

	if o.Other == "" {
		state.Likes += number(has) - number(had)
		member.Liked = has
		return nil
	}
	set := func(name string, has bool) {
		state.Counts[name] += number(has) - number(slices.Contains(member.Mine, name))
		if member.Mine = slices.DeleteFunc(member.Mine, func(mine string) bool { return mine == name }); has {
			member.Mine = append(member.Mine, name)
		}
	}
	set(o.Other, has)
	if o.allowedEffect() == model.Like {
		for _, name := range o.Replaces {
			set(name, false)
		}
	}
	return nil
}

func number(present bool) int64 {
	if present {
		return 1
	}
	return 0
}
