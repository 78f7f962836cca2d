package buffer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/service/model"
)

func TestAnOlderSnapshotDoesNotReviveAnErasedMembersLike(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Like("kept", "ann")
	n.Like("taken back", "ann")
	w.snapshotRedis()
	n.Must(servicetest.Write{Target: board("taken back"), Member: "ann", Effect: model.Unreact})
	require.NoError(t, n.Erase(t.Context(), "ann"))

	w.rewindRedis()
	n.flush()
	assert.Zero(t, w.Stored("kept"))
	assert.Zero(t, w.Stored("taken back"))
}

func TestAnErasureLeavesABoardLoaded(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	require.NoError(t, n.Erase(t.Context(), "m3"))

	copies, err := n.redis.Read(t.Context(), []model.Lookup{{Target: board("b"), Member: "m3"}, {Target: board("b"), Member: "m4"}})
	require.NoError(t, err)
	assert.True(t, copies[0].Open)
	assert.EqualValues(t, 4, copies[0].Counts[model.Like])
	assert.False(t, copies[0].Has(model.Like))
	assert.True(t, copies[1].Has(model.Like))
}
