package write

import (
	"maps"

	"github.com/likelock/likelock/service/model"
)

// Whether an emoji may be added depends on the target's counts, which are known only under its row lock, and on the
// writes before it. So a change carries what it needs in the worst case, and the store checks that. If the store finds
// no room, its counts show which writes can be refused, and how many of the others are sure to fit.

// emojiTally works out what a change needs for its emoji. The zero value is ready to use.
type emojiTally struct {
	needs model.EmojiNeeds
	// removals counts the writes so far that may take each emoji back.
	removals map[string]int64
}

// take adds the next write, unless counts are known and do not meet what the change would then need.
func (t *emojiTally) take(e *entry, counts map[string]int64) bool {
	if !model.IsEmoji(e.Reaction) {
		return true
	}
	if t.needs == nil {
		t.needs, t.removals = model.EmojiNeeds{}, map[string]int64{}
	}
	if e.addsEmoji() {
		least := t.needs[e.Reaction]
		if e.mayOnlyJoin() {
			least = t.removals[e.Reaction] + 1
		}
		if counts != nil && !t.wouldFit(e.Reaction, least, counts) {
			return false
		}
		t.needs[e.Reaction] = least
	}
	if e.Effect&model.Unreact != 0 {
		t.removals[e.Reaction]++
	}
	return true
}

func (t *emojiTally) wouldFit(name string, least int64, counts map[string]int64) bool {
	needs := maps.Clone(t.needs)
	needs[name] = least
	return needs.MetBy(counts)
}

func (e *entry) addsEmoji() bool {
	return model.IsEmoji(e.Reaction) && e.Effect&model.React != 0 && e.mayNotAdd == nil
}

// mayOnlyJoin says that the write may not be the first to put its emoji on a target.
func (e *entry) mayOnlyJoin() bool { return model.IsSiteEmoji(e.Reaction) && !e.Caller.Backend }

// refuseEmoji answers the writes that cannot add their emoji to the target as it is assumed. Such a write counts as
// having come at the moment of those counts, so none is judged that follows an unanswered one of its own run. Nor is
// one whose caller may not see the target, since the refusal would show that it exists.
func (q *queue) refuseEmoji() {
	var (
		counts  = q.assumed.counts
		full    = model.EmojiIn(counts) >= model.MaxEmoji
		waiting = map[*submitted]bool{}
	)
	q.finishWhere(func(e *entry) error {
		switch {
		case waiting[e.run] || !e.Caller.Sees(q.assumed.state) || !e.addsEmoji() || counts[e.Reaction] > 0:
		case e.mayOnlyJoin():
			return model.Refusef(model.Forbidden, "only the API key may be the first to put %s on a target", e.Reaction)
		case full:
			return model.Refusef(model.TooManyEmoji, "%s %q has %d different emoji, which is the limit; those can still be joined",
				e.Target.Kind, e.Target.ID, model.MaxEmoji)
		}
		waiting[e.run] = true
		return nil
	})
}
