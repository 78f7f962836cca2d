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
	n.Must(servicetest.Write{Target: board("taken back"), Member: "ann", Effect: model.Unlike})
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

	copies, err := n.redisBuffer.Read(t.Context(), model.Board, []model.Lookup{{ID: "b", Member: "m3"}, {ID: "b", Member: "m4"}})
	require.NoError(t, err)
	assert.True(t, copies[0].Open)
	assert.EqualValues(t, 4, copies[0].Likes)
	assert.False(t, copies[0].Liked)
	assert.True(t, copies[1].Liked)
}
