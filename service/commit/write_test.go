package commit

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

func TestEveryRunOfOpsFoldsToWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	for run := range 2 << 8 {
		// The lowest bit is the like before the batch, and each two after it an op's effect.
		liked := run&1 == 1
		ops := make([]*op, 4)
		for i := range ops {
			ops[i] = &op{Write: Write{Member: "ann", Effect: model.Effect(run >> (1 + 2*i) & 3)}}
			ops[i].done.Add(1)
		}
		change := fold(ops)
		after := change.Members[0].Effect.Apply(liked)
		change.Before.Likes, change.Members[0].Liked = 10, liked
		answer(ops, change)

		likes := int64(10)
		for _, op := range ops {
			was := liked
			liked = map[model.Effect]bool{model.Keep: was, model.Like: true, model.Flip: !was}[op.Effect]
			likes += map[[2]bool]int64{{false, true}: 1, {true, false}: -1}[[2]bool{was, liked}]
			require.Equal(t, Result{State: model.State{Likes: likes, Liked: liked}, Changed: was != liked}, op.result)
		}
		require.Equal(t, liked, after)
	}
}
