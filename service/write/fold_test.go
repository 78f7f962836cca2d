package write

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
)

// entriesOf makes the entries of one run of ann's writes, as if they had passed the rules.
func entriesOf(writes []*model.Write) (pointers []*entry) {
	spec := &model.KindSpec{Reactions: []model.Reaction{{Name: "down", Group: "vote"}, {Name: model.Like}, {Name: "up", Group: "vote"}}}
	entries, _ := newEntries(context.Background(), writes)
	for i := range entries {
		entries[i].Caller.Member, entries[i].spec = "ann", spec
		entries[i].defined, _ = spec.Reaction(entries[i].Reaction)
		pointers = append(pointers, &entries[i])
	}
	return pointers
}

// stored is the reactions that a store leaves to the member of a change, who had those in before.
func stored(change *model.Change, before []string) []string {
	after := before
	for _, r := range change.Members[0].Reactions {
		after = model.WithName(after, r.Name, r.Effect.Apply(slices.Contains(before, r.Name)))
	}
	return after
}

func number(b bool) int64 { return map[bool]int64{true: 1}[b] }

func TestAFailureStopsOnlyTheLaterWritesOfItsRun(t *testing.T) {
	t.Parallel()
	view := servicetest.Write{Target: board("b")}
	entries := entriesOf([]*model.Write{view.Build(), view.Build(), view.Build()})
	entries[1].finish(model.ErrUnavailable)
	rules := rules{bans: new(moderation.Bans), mayCreate: func(*model.Write) bool { return false }}
	kinds := &model.Kinds{Specs: map[model.Kind]*model.KindSpec{model.Board: {}}}
	require.NoError(t, rules.check(entries[0], time.Now(), kinds))
	require.Equal(t, model.ErrAfterFailure, rules.check(entries[2], time.Now(), kinds))
}

func TestEveryRunOfLikesAndViewsFoldsToWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	for run := range 2 << 8 {
		// The lowest bit is the like before the batch, and each two after it a write's effect.
		liked := run&1 == 1
		writes := make([]*model.Write, 4)
		for i := range writes {
			writes[i] = servicetest.Write{Effect: model.Effect(run >> (1 + 2*i) & 3)}.Build()
		}
		entries, before := entriesOf(writes), model.WithName(nil, model.Like, liked)
		change, _ := fold(entries, &assumptions{state: model.Open})
		after := stored(change, before)
		change.Before.Counts, change.Members[0].Mine = map[string]int64{model.Like: 10}, before
		replay(entries, change)

		likes, views := int64(10), int64(0)
		for _, w := range writes {
			was := liked
			liked = map[model.Effect]bool{model.View: was, model.React: true, model.Toggle: !was}[w.Effect]
			likes += number(liked) - number(was)
			views += number(w.IsView())
			require.NoError(t, w.Result.Err)
			require.Equal(t, map[string]int64{model.Like: likes}, w.Result.Counts)
			require.Equal(t, views, w.Result.Views)
			require.Equal(t, liked, w.Result.Has(model.Like))
			require.Equal(t, was != liked || w.IsView(), w.Result.Changed)
		}
		require.Equal(t, liked, slices.Contains(after, model.Like))
		require.Equal(t, views, change.Views)
	}
}

func TestEveryRunOfVotesFoldsToWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	names := []string{"up", "down"}
	for _, state := range []model.State{model.Open, model.Locked} {
		for _, before := range []string{"", "up", "down"} {
			for run := range 1 << 8 {
				// Each two bits are a write: which vote, and whether it is given or taken back.
				writes := make([]*model.Write, 4)
				for i := range writes {
					writes[i] = &model.Write{Reaction: names[run>>(2*i)&1], Effect: model.React + model.Effect(run>>(2*i+1)&1)}
				}
				checkVotes(t, state, before, writes)
			}
		}
	}
}

// checkVotes folds and replays the writes of a member whose vote was before, and compares that with one write at a time.
func checkVotes(t *testing.T, state model.State, before string, writes []*model.Write) {
	entries := entriesOf(writes)
	change, _ := fold(entries, &assumptions{state: state})
	after := stored(change, strings.Fields(before))
	change.Before.Counts, change.Members[0].Mine = map[string]int64{before: 1}, strings.Fields(before)
	replay(entries, change)

	vote := before
	for _, w := range writes {
		was := vote
		switch {
		case w.Effect == model.React && state == model.Locked && vote != w.Reaction:
			require.ErrorContains(t, w.Result.Err, "locked")
			continue
		case w.Effect == model.React:
			vote = w.Reaction
		case vote == w.Reaction:
			vote = ""
		}
		require.NoError(t, w.Result.Err)
		require.Equal(t, was != vote, w.Result.Changed)
		require.Equal(t, vote, strings.Join(w.Result.Mine, ","))
		for _, name := range []string{"up", "down"} {
			require.Equal(t, number(vote == name), w.Result.Counts[name])
		}
	}
	require.Equal(t, vote, strings.Join(after, ","))
}
