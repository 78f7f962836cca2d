package write

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/likelock/likelock/service/model"
)

// assumptions is what a target is thought to be like. A queue starts with the usual case, and learns better from the store.
type assumptions struct {
	state model.State
	owner string
	// counts is nil unless the target had no room for the emoji of the last change.
	counts map[string]int64
}

// fold merges one target's writes into their net change. What a write may do depends on the target's state, its owner
// and its emoji. fold goes by what is assumed of those, and the store refuses the change with ErrUnexpected if that is wrong.
//
// The change has the first n of entries. That is all of them, unless the assumed counts have no room for their emoji.
func fold(entries []*entry, assumed *assumptions) (change *model.Change, n int) {
	change = &model.Change{
		Target: entries[0].Target, Expected: model.Expected{State: assumed.state}, Members: make([]model.MemberChange, 0, len(entries)),
	}
	var (
		positions = make(map[string]int, len(entries))
		emoji     emojiTally
	)
	for i, e := range entries {
		if !e.Caller.Sees(assumed.state) {
			continue
		}
		if e.mayNotAdd == nil {
			e.mayNotAdd = e.refusalByTarget(assumed)
		}
		if !emoji.take(e, assumed.counts) {
			entries = entries[:i]
			break
		}
		if e.defined.OthersOnly && change.Expected.Owner == nil {
			change.Expected.Owner = new(assumed.owner)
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
		for name, effect := range e.effects() {
			extend(&change.Members[position], name, effect, e.At)
		}
	}
	change.Expected.Emoji = emoji.needs
	return change, len(entries)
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
		i, member.Reactions = len(member.Reactions), append(member.Reactions, model.ReactionChange{Name: name})
	}
	soFar := &member.Reactions[i]
	if !soFar.Effect.Apply(false) {
		soFar.At, soFar.Timing = at, model.TimeLive
		if !at.IsZero() {
			soFar.Timing = model.TimeGiven
		}
	}
	soFar.Effect = soFar.Effect.Then(effect)
}

// replay applies the writes in memory to the target as it was before their change,
// and finishes each with the target right after it.
func replay(entries []*entry, change *model.Change) {
	target := change.Before
	for _, e := range entries {
		if !e.Caller.Sees(change.Expected.State) {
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
	if !had && e.mayNotAdd != nil && (e.Result.Changed || e.defined.Name == "") {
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
