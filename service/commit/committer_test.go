package commit_test

import (
	"context"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/model"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

const patience, tick = servicetest.Patience, servicetest.Tick

var board, both = servicetest.Board, servicetest.Both

type node struct {
	servicetest.Client
	committer *commit.Committer
}

// start gives a new database, and a committer of its boards.
func start(t *testing.T) (*servicetest.Database, node) {
	t.Parallel()
	db := servicetest.Open(t, stacktest.Database(t))
	committer := commit.Start(model.Board, likesrepo.New(db.DB, servicetest.FirstEpoch), commit.Shared{Slots: commit.NewSlots(), Rules: commit.NoRules{}})
	t.Cleanup(committer.Stop)
	write := func(ctx context.Context, w servicetest.Write) (commit.Result, error) {
		result := committer.Write(ctx, commit.Write{
			Target: w.Target, Caller: model.Caller{Member: w.Member}, Effect: w.Effect, Create: w.Create, Deadline: w.Deadline,
		})[0]
		return result, result.Err
	}
	return db, node{servicetest.Client{T: t, Write: write}, committer}
}

func TestAWriteThatGaveUpWaitingIsNeverApplied(t *testing.T) {
	w, n := start(t)
	n.View("b")
	release := w.HoldRows("b")

	var writes sync.WaitGroup
	writes.Go(func() { assert.EqualValues(t, 1, n.Like("b", "patient").Likes) })
	_, err := n.Try(servicetest.Write{Target: board("b"), Member: "late", Effect: model.Like, Deadline: time.Now().Add(50 * time.Millisecond)})
	require.ErrorIs(t, err, model.ErrWaitedTooLong)

	ctx, hangUp := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, hangUp)
	_, err = n.Write(ctx, servicetest.Write{Target: board("b"), Member: "gone", Effect: model.Like, Deadline: time.Now().Add(patience)})
	require.ErrorIs(t, err, context.Canceled)

	release()
	writes.Wait()
	assert.Equal(t, both(1), w.Stored("b"))
}

func TestManyHeldTargetsLeaveTheOthersFree(t *testing.T) {
	w, n := start(t)
	const held = 10 * commit.SlowSlots
	w.SQL.MustExec(`INSERT INTO likelock.boards (id) SELECT 'held' || i FROM generate_series(1, $1::int) AS i`, held)
	release := w.HoldRows("held%")
	var writes sync.WaitGroup
	for i := range held {
		writes.Go(func() { assert.True(t, n.Like("held"+strconv.Itoa(i+1), "ann").Changed) })
	}
	require.Eventually(t, func() bool { return n.committer.InFlight() == held }, patience, tick)

	n.Add("new", 0, 20)
	assert.Equal(t, both(20), w.Stored("new"))
	release()
	writes.Wait()
	assert.Eventually(t, func() bool { return n.committer.InFlight() == 0 }, patience, tick)
}

// Statistics in which every post has one like make the index by time look as
// good as the primary key. On a hot post it would be read whole for each like.
func TestALikeNeverScansThePostsOtherLikes(t *testing.T) {
	w, _ := start(t)
	for _, rows := range []int{0, 1, 5000} {
		w.SQL.MustExec(`TRUNCATE likelock.boards, likelock.board_likes CASCADE`)
		w.SQL.MustExec(`INSERT INTO likelock.board_likes SELECT 'b' || i, 'ann' FROM generate_series(1, $1::int) AS i`, rows)
		w.SQL.MustExec(`INSERT INTO likelock.boards (id) VALUES ('hot'); ANALYZE likelock.boards, likelock.board_likes`)

		tx := w.SQL.MustBegin()
		scans := func() (n int) {
			require.NoError(t, tx.Get(&n, `SELECT sum(pg_stat_get_xact_numscans(('likelock.' || name)::regclass))
				FROM unnest('{boards,board_likes,board_likes_by_time}'::text[]) AS name`))
			return n
		}
		before := scans()
		tx.MustExec(`SELECT likelock.apply_boards($1, 0, 'board', 'member', 0, 'infinity', false,
			'{hot}', '{0}', '{}', '{1}', '{bob}', '{3}', '{}', '{}', '{}', '{}', '{}') FROM generate_series(1, 2)`, servicetest.FirstEpoch)
		tx.MustExec(`SELECT likelock.look_up_boards($1, 'board', '{hot}', '{bob}', '{t}')`, servicetest.FirstEpoch)
		assert.Equal(t, before, scans(), "with %d rows analyzed", rows)
		require.NoError(t, tx.Rollback())
	}
}

func TestACountThatOthersHaveDamagedStopsNoLike(t *testing.T) {
	w, n := start(t)
	w.SQL.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('b', -2)`)
	assert.EqualValues(t, -1, n.Like("b", "ann").Likes)
	assert.EqualValues(t, 0, n.Like("b", "bob").Likes)
}
