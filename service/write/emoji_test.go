package write

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/service/model"
)

func TestARefusalOfAnEmojiDoesNotShowAHiddenTarget(t *testing.T) {
	t.Parallel()
	hidden := model.Snapshot{Target: model.Target{Kind: model.Board, ID: "1"}, State: model.Hidden, Counts: map[string]int64{}}
	for i := range model.MaxEmoji {
		hidden.Counts[string(rune(0x1F600+i))] = 1
	}
	byKey := &model.Write{Target: hidden.Target, Caller: model.Caller{Member: "ann", Backend: true}, Reaction: "👍", Effect: model.React}
	byToken := &model.Write{Target: hidden.Target, Caller: model.Caller{Member: "bob"}, Reaction: "👍", Effect: model.React}
	q := newQueue(hidden.Target)
	for _, write := range []*model.Write{byKey, byToken} {
		entries, _ := newEntries(t.Context(), []*model.Write{write})
		entries[0].spec = &model.KindSpec{Emoji: true}
		q.taken = append(q.taken, &entries[0])
	}

	for len(q.taken) > 0 {
		change := q.fold()
		change.Before = hidden
		if change.Expected.State != hidden.State || !change.Expected.Emoji.MetBy(hidden.Counts) {
			change.Err = model.ErrUnexpected
		}
		q.settle(change, change.Err)
	}
	assert.ErrorContains(t, byKey.Result.Err, "different emoji")
	assert.Equal(t, model.NotFoundError{Target: hidden.Target}, byToken.Result.Err)
}
