package buffer

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// scriptLink is a Redis hook that counts the round trips of scripts, and fails them while it is cut.
type scriptLink struct {
	trips atomic.Int64
	cut   atomic.Bool
}

func (*scriptLink) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (*scriptLink) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (l *scriptLink) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() != "evalsha" {
			return next(ctx, cmds)
		}
		l.trips.Add(1)
		if l.cut.Load() {
			return io.ErrUnexpectedEOF
		}
		return next(ctx, cmds)
	}
}

func (n node) setState(id string, state model.State) error {
	_, _, err := n.targets.Put(n.t.Context(), board(id), model.Patch{State: &state}, "", model.AllParts)
	return err
}

func TestAClaimWhoseReleaseWasLostEndsWhenRedisIsBack(t *testing.T) {
	w, link := newWorld(t), new(scriptLink)
	n := w.start(buffered, func(s *settings) { s.hook = link })
	n.Add("b", 0, 5)
	require.NoError(t, n.editor.Do(t.Context(), n.db.Transact, func(ctx context.Context, e *targets.Edit) error {
		_, err := e.Take(ctx, boards("b"), postgres.Wait)
		link.cut.Store(err == nil)
		return err
	}))
	lost := link.trips.Load()
	require.Eventually(t, func() bool { return link.trips.Load() >= lost+2 }, patience/4, tick, "more tries")
	link.cut.Store(false)

	beforeExpiry := time.Now().Add(patience / 2)
	liked := n.Must(servicetest.Write{Target: board("b"), Member: "ann", Effect: model.React, Deadline: beforeExpiry})
	assert.EqualValues(t, 6, liked.Counts[model.Like])
}

func TestAChangeOfStateKeepsTheCopiesLoaded(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	comment := model.Target{Kind: model.Comment, ID: "c"}
	n.create(comment, board("b"))
	n.Must(servicetest.Write{Target: comment, Member: "m0", Effect: model.React})

	for _, state := range []model.State{model.Locked, model.Open} {
		require.NoError(t, n.setState("b", state))
		for target, likes := range map[model.Target]int64{board("b"): 5, comment: 1} {
			change := &model.Change{Target: target}
			change.Add("m0", model.ReactionChange{Name: model.Like, Effect: model.React})
			n.redis.Write(t.Context(), []*model.Change{change})
			require.NoError(t, change.Err, target)
			assert.Equal(t, state, change.Before.State, target)
			assert.Equal(t, likes, change.Before.Counts[model.Like], target)
			assert.Equal(t, []string{model.Like}, change.Members[0].Mine, target)
		}
	}
	n.Add("b", 5, 6)
	n.flush()
	assert.Equal(t, both(6), w.Stored("b"))
}

func TestAChangeOfStateLetsALoadFinish(t *testing.T) {
	w, link := newWorld(t), new(scriptLink)
	n := w.start(buffered, func(s *settings) { s.hook = link })
	w.AddBoard("b", 5, "m")
	claim, row := n.claim("b")

	before, changed := link.trips.Load(), make(chan error, 1)
	go func() { changed <- n.setState("b", model.Locked) }()
	// An edit that does not wait has claimed the copy within three round trips.
	require.Eventually(t, func() bool { return link.trips.Load() >= before+4 || len(changed) > 0 }, patience, tick)
	require.NoError(t, n.fill(t.Context(), claim, row))
	require.NoError(t, <-changed)

	_, err := n.Try(servicetest.Write{Target: board("b"), Member: "ann", Effect: model.React})
	assert.ErrorContains(t, err, "is locked")
}

func TestAChangeOfStateEndsALoadRatherThanFail(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered, func(s *settings) { s.editWait = 0 })
	w.AddBoard("b", 5, "m")
	claim, row := n.claim("b")

	require.NoError(t, n.setState("b", model.Locked))
	require.ErrorIs(t, n.fill(t.Context(), claim, row), model.ErrBusy)
	_, err := n.Try(servicetest.Write{Target: board("b"), Member: "ann", Effect: model.React})
	assert.ErrorContains(t, err, "is locked")
}
