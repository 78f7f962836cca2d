package buffer

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	bufferrepo "github.com/likelock/likelock/repository/buffer"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
)

func TestFlushedLikesSurviveAnEmptiedRedis(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 50)
	n.flush()
	w.emptyRedis()

	assert.Equal(t, both(50), n.counts("b"))
	assert.Empty(t, w.redis.Keys(t.Context(), "*board*").Val(), "a read loads nothing")
	for i := range 50 {
		assert.False(t, n.Like("b", "m"+strconv.Itoa(i)).Changed)
	}
	assert.EqualValues(t, 51, n.Like("b", "new").Likes)
}

func TestAnOlderSnapshotCountsNothingTwice(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	// At the snapshot each board has 5 pending, which are then flushed: all of
	// them, or as a seal with 3 more behind it, or not at all.
	n.Add("flushed", 0, 5)
	n.Add("sealed", 0, 2)
	seals := n.seal("sealed")
	n.Add("sealed", 2, 5)
	n.Add("pending", 0, 5)
	w.snapshotRedis()
	n.Add("flushed", 5, 9)
	require.NoError(t, n.flushSome(t.Context(), model.Board, []string{"flushed"}))
	n.commitSeals(seals)

	w.rewindRedis()
	want := map[string]int64{"flushed": 9, "sealed": 5, "pending": 5}
	for id, count := range want {
		assert.Equal(t, both(count), n.counts(id), id)
		assert.False(t, n.Like(id, "m4").Changed, id)
		assert.Equal(t, count+1, n.View(id).Views, id)
	}
	n.flush()
	for id, count := range want {
		assert.Equal(t, [2]int64{count, count + 1}, w.Stored(id), id)
	}
}

func TestAFlushFromBeforeRedisLostItsDataCannotFollowAReload(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	seals := n.seal("b")
	w.emptyRedis()
	n.Add("b", 0, 1)

	assert.Empty(t, n.commitSeals(seals))
	n.flush()
	assert.Equal(t, both(1), w.Stored("b"))
	assert.Equal(t, both(1), n.counts("b"))
}

func TestACopyThatStrayedFromItsRowIsReplaced(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	// As when PostgreSQL is restored from a backup under a Redis that kept running.
	w.SQL.MustExec(`UPDATE likelock.boards SET version = 1, view_count = 70`)
	n.flush()
	assert.EqualValues(t, 76, n.View("b").Views)
}

func TestABoardDeletedWithLikesPendingStaysDeleted(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	comment := model.Target{Kind: model.Comment, ID: "c"}
	_, _, err := n.Put(t.Context(), comment, new("b"), "")
	require.NoError(t, err)
	n.Must(servicetest.Write{Target: comment, Member: "ann", Effect: model.Like})
	seals := n.seal("b")
	w.snapshotRedis()

	require.NoError(t, n.Delete(t.Context(), board("b")))
	n.commitSeals(seals)
	w.rewindRedis()
	for _, target := range []model.Target{board("b"), comment} {
		_, err = n.Get(t.Context(), target, "")
		assert.Equal(t, model.NotFoundError{Target: target}, err)
		_, err = n.Try(servicetest.Write{Target: target, Member: "bob", Effect: model.Like})
		assert.Equal(t, model.NotFoundError{Target: target}, err)
	}
	n.flush()

	var rows int
	require.NoError(t, w.SQL.Get(&rows, `SELECT (SELECT count(*) FROM likelock.boards) + (SELECT count(*) FROM likelock.comments)
		+ (SELECT count(*) FROM likelock.board_likes) + (SELECT count(*) FROM likelock.comment_likes)`))
	assert.Zero(t, rows)
	assert.Empty(t, w.redis.Keys(t.Context(), "likelock:{s[0-9]*").Val())
}

// claim is the first half of a load.
func (n node) claim(id string) (bufferrepo.Claim, *model.State) {
	var state *model.State
	claims := n.newClaims(true)
	require.NoError(n.t, edit.Run(n.t.Context(), n.db.Transact, claims, func(ctx context.Context, e *edit.Edit) (err error) {
		state, err = e.TakeOne(ctx, board(id), "", nil)
		return err
	}))
	return claims.claim, state
}

func TestALoadThatWasOvertakenInstallsNothing(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	n.flush()
	w.emptyRedis()

	claim, state := n.claim("b")
	w.snapshotRedis()
	require.NoError(t, n.Editor.ChangeRows(t.Context(), model.Board, []string{"b"}, false, func(ctx context.Context, tx *likesrepo.Tx, _ []string) error {
		unlike := model.MemberChange{ID: "m0", Effect: model.Unlike}
		return tx.Write(ctx, model.Board, []*model.Change{{ID: "b", Members: []model.MemberChange{unlike}}}, 0)
	}))
	require.ErrorIs(t, n.store.fill(t.Context(), board("b"), claim, state), model.ErrBusy)

	// Nor does the claim come back to life with the snapshot that holds it.
	w.rewindRedis()
	require.ErrorIs(t, n.store.fill(t.Context(), board("b"), claim, state), model.ErrBusy)
	assert.Equal(t, [2]int64{4, 5}, n.counts("b"))
}

// pageGate is a Redis hook that stops each script which carries members of the board "big", until it is let through.
type pageGate struct {
	arrived chan int // how many members the script carries
	proceed chan struct{}
}

func (pageGate) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (pageGate) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (g pageGate) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		// A script that Redis does not know yet is sent a second time, as EVAL.
		if members := strings.Count(fmt.Sprint(cmds[0].Args()...), "\nbig-fan-"); members > 0 && cmds[0].Name() == "evalsha" {
			g.arrived <- members
			<-g.proceed
		}
		return next(ctx, cmds)
	}
}

func TestALargeBoardIsLoadedInPagesAndHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	gate := pageGate{arrived: make(chan int), proceed: make(chan struct{})}
	n := w.start(buffered, func(s *settings) { s.hook = gate })
	const likes = 2*loadPage + 7
	w.SQL.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('big', $1)`, likes)
	w.SQL.MustExec(`INSERT INTO likelock.board_likes SELECT 'big', 'big-fan-' || i FROM generate_series(1, $1::int) AS i`, likes)

	liked := make(chan commit.Result, 1)
	go func() { liked <- n.Like("big", "new") }()
	for i, size := range []int{loadPage, loadPage, 7} {
		select {
		case members := <-gate.arrived:
			assert.Equal(t, size, members, "page %d", i)
		case <-liked:
			require.Fail(t, "the load had too few pages")
		}
		// The load stands still, yet another board is loaded and liked, and this one can be read.
		assert.True(t, n.Like("other"+strconv.Itoa(i), "ann").Changed)
		assert.EqualValues(t, likes, n.counts("big")[0])
		gate.proceed <- struct{}{}
	}
	assert.EqualValues(t, likes+1, (<-liked).Likes)

	members := w.redis.Keys(t.Context(), "*:members:big").Val()
	require.Len(t, members, 1)
	assert.EqualValues(t, likes+1, w.redis.SCard(t.Context(), members[0]).Val())
}

func TestADamagedCopyFailsOnlyItsOwnTarget(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	changes := make([]*model.Change, 50)
	for i := range changes {
		changes[i] = &model.Change{ID: strconv.Itoa(i), Members: []model.MemberChange{{ID: "bob", Effect: model.Like}}}
		n.Like(changes[i].ID, "ann")
	}
	require.NoError(t, w.redis.Set(t.Context(), w.redis.Keys(t.Context(), "*:members:0").Val()[0], "text", 0).Err())

	n.redisBuffer.Write(t.Context(), model.Board, changes)
	require.ErrorContains(t, changes[0].Err, "damaged")
	for _, change := range changes[1:] {
		require.NoError(t, change.Err)
	}
	require.NoError(t, n.Delete(t.Context(), board("0")))
	assert.True(t, n.Like("0", "ann").Changed)
}

func TestAFullRedisRefusesWritesAndStillFlushes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	require.NoError(t, w.redis.ConfigSet(t.Context(), "maxmemory", "1").Err())

	change := &model.Change{ID: "b", Views: 1}
	n.redisBuffer.Write(t.Context(), model.Board, []*model.Change{change})
	require.ErrorIs(t, change.Err, model.ErrUnavailable)
	assert.Equal(t, both(5), n.counts("b"))
	require.NoError(t, n.Flush(t.Context()))
	assert.Equal(t, both(5), w.Stored("b"))
}

func TestAWriteToABoardThatIsStillLoadingKeepsToItsDeadline(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	const likes = largeLoad + 1
	w.SQL.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('big', $1)`, likes)
	w.SQL.MustExec(`INSERT INTO likelock.board_likes SELECT 'big', 'm' || i FROM generate_series(1, $1::int) AS i`, likes)
	// With both loaders at work, the load lasts for as long as the test wants.
	done := make(chan struct{})
	for range largeLoaders {
		n.store.largeLoads <- func(context.Context) error { <-done; return nil }
	}

	_, err := n.Try(servicetest.Write{Target: board("big"), Member: "early", Effect: model.Like, Deadline: time.Now().Add(2 * time.Second)})
	assert.ErrorIs(t, err, model.ErrWaitedTooLong)
	assert.True(t, n.Like("other", "ann").Changed)
	assert.Len(t, n.store.largeLoads, 1)
	close(done)
	assert.EqualValues(t, likes+1, n.Like("big", "late").Likes)
}

func TestCopiesThatAnotherDatabaseLeftInRedisAreNotBelieved(t *testing.T) {
	w := newWorld(t)
	old := w.start(buffered)
	old.Add("b", 0, 5)
	old.stop()

	w.Database = servicetest.Open(t, stacktest.Database(t))
	n := w.start(buffered)
	_, err := n.Get(t.Context(), board("b"), "")
	require.ErrorAs(t, err, new(model.NotFoundError))
	assert.EqualValues(t, 1, n.Like("b", "m0").Likes)
}

func TestTargetsLoadedTogetherEachGetTheirOwnLikes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	sizes := map[string]int64{"empty": 0, "few": 3, "nearly too many": smallLoad - 1, "too many": smallLoad + 1, "held": 1}
	var changes []*model.Change
	for id, size := range sizes {
		w.SQL.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ($1, $2)`, id, size)
		w.SQL.MustExec(`INSERT INTO likelock.board_likes SELECT $1, $1 || i FROM generate_series(1, $2::int) AS i`, id, size)
		changes = append(changes, &model.Change{ID: id})
	}
	changes = append(changes, &model.Change{ID: "missing"}, &model.Change{ID: "new", Create: true})
	release := w.HoldRows("held")
	n.store.WriteSlow(t.Context(), model.Board, changes)
	release()

	n.redisBuffer.Write(t.Context(), model.Board, changes)
	for _, change := range changes {
		left := change.ID == "too many" || change.ID == "held" || change.ID == "missing"
		assert.Equal(t, map[bool]error{true: model.ErrNotLoaded}[left], change.Err, change.ID)
	}
	for id, size := range sizes {
		assert.Equal(t, size == 0, n.Like(id, id+strconv.FormatInt(size, 10)).Changed, id)
		assert.Equal(t, max(size, 1)+1, n.Like(id, "few1 too").Likes, id)
	}
}
