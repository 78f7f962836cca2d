package service

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/repository"
)

func (c *committer) inFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queues)
}

func TestEveryRunOfOpsFoldsToWhatTheyDoOneByOne(t *testing.T) {
	t.Parallel()
	for run := range 2 << 8 {
		// The lowest bit is the like before the batch, and each two after it an op's effect.
		liked := run&1 == 1
		ops := make([]*op, 4)
		for i := range ops {
			ops[i] = &op{Write: Write{Member: "ann", Effect: repository.Effect(run >> (1 + 2*i) & 3)}}
			ops[i].done.Add(1)
		}
		change := fold(ops)
		after := change.Members[0].Effect.Apply(liked)
		change.Before.Likes, change.Members[0].Liked = 10, liked
		answer(ops, change)

		likes := int64(10)
		for _, op := range ops {
			was := liked
			liked = map[repository.Effect]bool{repository.Keep: was, repository.Like: true, repository.Flip: !was}[op.Effect]
			likes += map[[2]bool]int64{{false, true}: 1, {true, false}: -1}[[2]bool{was, liked}]
			require.Equal(t, Result{State: repository.State{Likes: likes, Liked: liked}, Changed: was != liked}, op.result)
		}
		require.Equal(t, liked, after)
	}
}

func TestAWriteThatGaveUpWaitingIsNeverApplied(t *testing.T) {
	w := newWorld(t)
	n := w.start(durable)
	n.view("b")
	release := w.holdRow("b")

	var writes sync.WaitGroup
	writes.Go(func() { assert.EqualValues(t, 1, n.like("b", "patient").Likes) })
	_, err := n.try(Write{Target: board("b"), Member: "late", Effect: repository.Like, Deadline: time.Now().Add(50 * time.Millisecond)})
	require.ErrorIs(t, err, ErrWaitedTooLong)

	ctx, hangUp := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, hangUp)
	_, err = n.Write(ctx, Write{Target: board("b"), Member: "gone", Effect: repository.Like, Deadline: time.Now().Add(patience)})
	require.ErrorIs(t, err, context.Canceled)

	release()
	writes.Wait()
	assert.Equal(t, both(1), w.stored("b"))
}

func TestManyHeldTargetsLeaveTheOthersFree(t *testing.T) {
	w := newWorld(t)
	n := w.start(durable)
	const held = 10 * laneSlots
	w.sql.MustExec(`INSERT INTO likelock.boards (id) SELECT 'held' || i FROM generate_series(1, $1::int) AS i`, held)
	release := w.holdRow("held%")
	var writes sync.WaitGroup
	for i := range held {
		writes.Go(func() { assert.True(t, n.like("held"+strconv.Itoa(i+1), "ann").Changed) })
	}
	require.Eventually(t, func() bool { return n.likes[repository.Board].inFlight() == held }, patience, tick)

	n.add("new", 0, 20)
	assert.Equal(t, both(20), w.stored("new"))
	release()
	writes.Wait()
	assert.Eventually(t, func() bool { return n.likes[repository.Board].inFlight() == 0 }, patience, tick)
}

// Statistics in which every post has one like make the index by time look as
// good as the primary key. On a hot post it would be read whole for each like.
func TestALikeNeverScansThePostsOtherLikes(t *testing.T) {
	w := newWorld(t)
	n := w.start(durable)
	for _, rows := range []int{0, 1, 5000} {
		w.sql.MustExec(`TRUNCATE likelock.boards, likelock.board_likes CASCADE`)
		w.sql.MustExec(`INSERT INTO likelock.board_likes SELECT 'b' || i, 'ann' FROM generate_series(1, $1::int) AS i`, rows)
		w.sql.MustExec(`INSERT INTO likelock.boards (id) VALUES ('hot'); ANALYZE likelock.boards, likelock.board_likes`)

		tx := w.sql.MustBegin()
		scans := func() (n int) {
			require.NoError(t, tx.Get(&n, `SELECT sum(pg_stat_get_xact_numscans(('likelock.' || name)::regclass))
				FROM unnest('{boards,board_likes,board_likes_by_time}'::text[]) AS name`))
			return n
		}
		before := scans()
		tx.MustExec(`SELECT likelock.write_boards($1, 0, '{hot}', '{0}', '{1}', '{bob}', '{3}', '{}') FROM generate_series(1, 2)`, n.regime.Epoch)
		tx.MustExec(`SELECT likelock.read_boards($1, '{hot}', '{bob}')`, n.regime.Epoch)
		assert.Equal(t, before, scans(), "with %d rows analyzed", rows)
		require.NoError(t, tx.Rollback())
	}
}

func TestAdmissionRefusesAtEachLimitAndForgetsIdleTargets(t *testing.T) {
	t.Parallel()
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

func TestACountThatOthersHaveDamagedStopsNoLike(t *testing.T) {
	w := newWorld(t)
	n := w.start(durable)
	w.sql.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('b', -2)`)
	assert.EqualValues(t, -1, n.like("b", "ann").Likes)
	assert.EqualValues(t, 0, n.like("b", "bob").Likes)
}
