package write

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

func TestAdmissionRefusesAtEachLimitAndForgetsIdleTargets(t *testing.T) {
	t.Parallel()
	var a admission
	for _, id := range []string{"a", "b"} {
		for range model.MaxWaitingWrites / 2 {
			require.NoError(t, a.enter(board(id), 1))
		}
		require.ErrorContains(t, a.enter(board(id), 1), "5000 waiting writes for this board")
	}
	require.ErrorContains(t, a.enter(board("c"), 1), "10000 waiting writes")

	for range model.MaxWaitingWrites / 2 {
		a.leave(board("a"), 1)
	}
	assert.Len(t, a.byTarget, 1)
	assert.NoError(t, a.enter(board("c"), 1))
}
