package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/repository"
)

func TestAnOlderSnapshotDoesNotReviveAnErasedMembersLike(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.like("kept", "ann")
	n.like("taken back", "ann")
	w.snapshotRedis()
	n.write(Write{Target: board("taken back"), Member: "ann", Effect: repository.Unlike})
	require.NoError(t, n.Erase(t.Context(), "ann"))

	w.rewindRedis(n)
	n.flush()
	assert.Zero(t, w.stored("kept"))
	assert.Zero(t, w.stored("taken back"))
}

func TestAnErasureLeavesABoardLoaded(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	require.NoError(t, n.Erase(t.Context(), "m3"))

	copies, err := n.cache.Read(t.Context(), repository.Board, []repository.Lookup{{ID: "b", Member: "m3"}, {ID: "b", Member: "m4"}})
	require.NoError(t, err)
	assert.True(t, copies[0].Open)
	assert.EqualValues(t, 4, copies[0].Likes)
	assert.False(t, copies[0].Liked)
	assert.True(t, copies[1].Liked)
}
