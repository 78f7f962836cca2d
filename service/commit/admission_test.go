package commit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

func TestAdmissionRefusesAtEachLimitAndForgetsIdleTargets(t *testing.T) {
	t.Parallel()
	board := func(id string) model.Target { return model.Target{Kind: model.Board, ID: id} }
	var a Admission
	for _, id := range []string{"a", "b"} {
		for range MaxWaitingWrites / 2 {
			require.NoError(t, a.Enter(board(id)))
		}
		require.ErrorContains(t, a.Enter(board(id)), "5000 waiting writes for this board")
	}
	require.ErrorContains(t, a.Enter(board("c")), "10000 waiting writes")

	for range MaxWaitingWrites / 2 {
		a.Leave(board("a"))
	}
	assert.Len(t, a.byTarget, 1)
	assert.NoError(t, a.Enter(board("c")))
}
