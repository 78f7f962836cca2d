package write

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// fold merges one target's writes into their net change. What a write may do depends on whether the
// target is open, locked or hidden. fold assumes the expected one of those, and the store
// refuses the change with ErrOtherState if that is wrong.
func fold(entries []*entry, expected model.State) *model.Change {
	change := &model.Change{Target: entries[0].Target, Expected: expected, Members: make([]model.MemberChange, 0, len(entries))}
	positions := make(map[string]int, len(entries))
	for _, e := range entries {
		if !e.Caller.Sees(expected) {
			continue
		}
		change.Create = change.Create || e.create
		if e.IsView() {
			change.Views++
		}
		if e.Caller.Member == "" {
			continue
		}
		position, known := positions[e.Caller.Member]
		if !known {
			position = len(change.Members)
			positions[e.Caller.Member] = position
			change.Members = append(change.Members, model.MemberChange{ID: e.Caller.Member})
		}
		e.member = position
		if expected == model.Locked && e.mayNotAdd == nil {
			e.mayNotAdd = model.Refusef(model.TargetLocked, "%s %q is locked, and takes no new reaction", e.Target.Kind, e.Target.ID)
		}
		for name, effect := range e.effects() {
			extend(&change.Members[position], name, effect, e.At)
		}
	}
	return change
}

// effects yields what the write may do to each reaction of its member: to its own, and to the rivals that it replaces.
func (e *entry) effects() iter.Seq2[string, model.Effect] {
	return func(yield func(string, model.Effect) bool) {
		effect := e.Effect
		if e.mayNotAdd != nil {
			effect &^= model.React
		}
		if e.IsView() || !yield(e.Reaction, effect) || effect != model.React {
			return
		}
		for rival := range e.spec.Rivals(e.Reaction) {
			if !yield(rival, model.Unreact) {
				return
			}
		}
	}
}

// extend follows the member's change so far with an effect on one reaction. A reaction that is added
// gets the time of the write that last found it absent.
func extend(member *model.MemberChange, name string, effect model.Effect, at time.Time) {
	i := slices.IndexFunc(member.Reactions, func(r model.ReactionChange) bool { return r.Name == name })
	if i < 0 {
		member.Reactions = append(member.Reactions, model.ReactionChange{Name: name, Effect: effect, At: at})
		return
	}
	soFar := &member.Reactions[i]
	if !soFar.Effect.Apply(false) {
		soFar.At = at
	}
	soFar.Effect = soFar.Effect.Then(effect)
}

// replay applies the writes in memory to the target as it was before their change,
// and finishes each with the target right after it.
func replay(entries []*entry, change *model.Change) {
	target := change.Before
	for _, e := range entries {
		if !e.Caller.Sees(change.Expected) {
			e.finish(model.NotFoundError{Target: e.Target})
			continue
		}
		target.Spec, target.Mine = e.spec, nil
		if e.Caller.Member != "" {
			target.Mine = change.Members[e.member].Mine
		}
		err := e.applyTo(&target)
		if e.Caller.Member != "" {
			change.Members[e.member].Mine = target.Mine
		}
		e.Result.Snapshot = target
		e.finish(err)
	}
}

// applyTo makes the write's change to a target in memory, unless the write is refused.
func (e *entry) applyTo(target *model.Snapshot) error {
	if e.IsView() {
		target.Views++
		e.Result.Changed = true
		return nil
	}
	had := target.Has(e.Reaction)
	e.Result.Changed = e.Effect.Apply(had) != had
	if e.Result.Changed && !had && e.mayNotAdd != nil {
		return e.mayNotAdd
	}
	for name, effect := range e.effects() {
		had := target.Has(name)
		if effect.Apply(had) == had {
			continue
		}
		// The results of earlier writes share the counts, so these go into a new map.
		counts := make(map[string]int64, len(target.Counts)+1)
		maps.Copy(counts, target.Counts)
		if had {
			counts[name]--
		} else {
			counts[name]++
		}
		target.Counts, target.Mine = counts, model.WithName(target.Mine, name, !had)
	}
	return nil
}
