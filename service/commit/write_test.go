package commit

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

func opsOf(writes []Write) (pointers []*op) {
	ops, _ := newOps(context.Background(), writes)
	for i := range ops {
		pointers = append(pointers, &ops[i])
	}
	return pointers
}

func TestAFailureStopsOnlyTheLaterWritesOfItsCall(t *testing.T) {
	t.Parallel()
	ops := opsOf(slices.Repeat([]Write{{Deadline: time.Now().Add(time.Hour)}}, 3))
	ops[1].finish(model.ErrStale)
	require.NoError(t, ops[0].check(time.Now(), model.Revisions{}, NoRules{}))
	require.Equal(t, ErrAfterFailure, ops[2].check(time.Now(), model.Revisions{}, NoRules{}))
}

func TestEveryRunOfVotesFoldsToWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	names := []string{"up", "down"}
	for _, state := range []model.Moderation{model.Open, model.Locked} {
		for _, before := range []string{"", "up", "down"} {
			for run := range 1 << 8 {
				// Each two bits are an op: which vote, and whether it is given or taken back.
				writes := make([]Write, 4)
				for i := range writes {
					which, effect := run>>(2*i)&1, model.Like+model.Effect(run>>(2*i+1)&1)
					writes[i] = Write{Caller: model.Caller{Member: "ann"}, Effect: effect, Other: names[which], Replaces: names[1-which : 2-which]}
				}
				checkVotes(t, state, before, writes)
			}
		}
	}
}

func TestEveryRunOfOpsFoldsToWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	for run := range 2 << 8 {
		// The lowest bit is the like before the batch, and each two after it an op's effect.
		liked := run&1 == 1
		writes := make([]Write, 4)
		for i := range writes {
			writes[i] = Write{Caller: model.Caller{Member: "ann"}, Effect: model.Effect(run >> (1 + 2*i) & 3)}
		}
		ops := opsOf(writes)
		change := fold(ops, model.Open, model.Revisions{})
		after := change.Members[0].Effect.Apply(liked)
		change.Before.Likes, change.Members[0].Liked = 10, liked
		answer(ops, change)

		likes, views := int64(10), int64(0)
		for _, op := range ops {
			was := liked
			liked = map[model.Effect]bool{model.Keep: was, model.Like: true, model.Flip: !was}[op.Effect]
			likes += map[[2]bool]int64{{false, true}: 1, {true, false}: -1}[[2]bool{was, liked}]
			views += number(op.Effect == model.Keep)
			require.Equal(t, Result{State: model.State{Likes: likes, Views: views, Liked: liked}, Changed: was != liked}, op.result)
		}
		require.Equal(t, liked, after)
	}
}

// checkVotes folds and answers the writes of a member whose vote was before, and compares that with one write at a time.
func checkVotes(t *testing.T, state model.Moderation, before string, writes []Write) {
	ops := opsOf(writes)
	change := fold(ops, state, model.Revisions{})
	var stored []string
	for _, r := range change.Members[0].Others {
		if r.Effect.Apply(r.Name == before) {
			stored = append(stored, r.Name)
		}
	}
	change.Before.Details = &model.Details{Counts: map[string]int64{before: 1}}
	change.Members[0].Mine = strings.Fields(before)
	answer(ops, change)

	vote := before
	for _, op := range ops {
		was := vote
		switch {
		case op.Effect == model.Like && state == model.Locked && vote != op.Other:
			require.ErrorContains(t, op.result.Err, "locked")
			continue
		case op.Effect == model.Like:
			vote = op.Other
		case vote == op.Other:
			vote = ""
		}
		require.NoError(t, op.result.Err)
		require.Equal(t, was != vote, op.result.Changed)
		require.Equal(t, vote, strings.Join(op.result.Mine, ","))
		for _, name := range []string{"up", "down"} {
			require.Equal(t, number(vote == name), op.result.Counts[name])
		}
	}
	if !slices.ContainsFunc(change.Members[0].Others, func(r model.ReactionChange) bool { return r.Name == before }) {
		stored = append(stored, strings.Fields(before)...)
	}
	require.Equal(t, vote, strings.Join(stored, ","))
}
