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
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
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
	assert.EqualValues(t, 51, n.Like("b", "new").Counts[model.Like])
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
	require.NoError(t, n.flushSome(t.Context(), boards("flushed")))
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
	w.SQL.MustExec(`UPDATE likelock.stored_targets SET version = 1, view_count = 70`)
	n.flush()
	assert.EqualValues(t, 76, n.View("b").Views)
}

func TestABoardDeletedWithLikesPendingStaysDeleted(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	comment := model.Target{Kind: model.Comment, ID: "c"}
	n.create(comment, board("b"))
	n.Must(servicetest.Write{Target: comment, Member: "ann", Effect: model.React})
	seals := n.seal("b")
	w.snapshotRedis()

	require.NoError(t, n.Delete(t.Context(), board("b")))
	n.commitSeals(seals)
	w.rewindRedis()
	for _, target := range []model.Target{board("b"), comment} {
		_, err := n.Get(t.Context(), target, "")
		assert.Equal(t, model.NotFoundError{Target: target}, err)
		_, err = n.Try(servicetest.Write{Target: target, Member: "bob", Effect: model.React})
		assert.Equal(t, model.NotFoundError{Target: target}, err)
	}
	n.flush()

	assert.Eventually(t, func() bool {
		var rows int
		err := w.SQL.Get(&rows, `SELECT (SELECT count(*) FROM likelock.stored_targets) + (SELECT count(*) FROM likelock.stored_reactions)`)
		return err == nil && rows == 0
	}, patience, tick)
	assert.Empty(t, w.redis.Keys(t.Context(), "likelock:{s[0-9]*").Val())
}

// claim is the first half of a load.
func (n node) claim(id string) (redisstore.Claim, *model.Snapshot) {
	var rows []*model.Snapshot
	claims := n.newClaims(true)
	require.NoError(n.t, targets.RunEdit(n.t.Context(), n.db.Transact, claims, func(ctx context.Context, e *targets.Edit) (err error) {
		rows, err = e.Take(ctx, boards(id), postgres.Wait)
		return err
	}))
	return claims.claim, rows[0]
}

func TestALoadThatWasOvertakenInstallsNothing(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	n.flush()
	w.emptyRedis()

	claim, row := n.claim("b")
	w.snapshotRedis()
	require.NoError(t, n.editor.Do(t.Context(), n.db.Transact, func(ctx context.Context, e *targets.Edit) error {
		if _, err := e.Take(ctx, boards("b"), postgres.Wait); err != nil {
			return err
		}
		return e.Write(ctx, &model.Batch{Cause: model.ByErasure, Changes: []*model.Change{likeChange("b", "m0", model.Unreact)}})
	}))
	require.ErrorIs(t, n.fill(t.Context(), claim, row), model.ErrBusy)

	// Nor does the claim come back to life with the snapshot that holds it.
	w.rewindRedis()
	require.ErrorIs(t, n.fill(t.Context(), claim, row), model.ErrBusy)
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
	w.AddBoard("big", likes, "big-fan-")

	liked := make(chan model.Result, 1)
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
	assert.EqualValues(t, likes+1, (<-liked).Counts[model.Like])

	members := w.redis.Keys(t.Context(), "*:members:big").Val()
	require.Len(t, members, 1)
	assert.EqualValues(t, likes+1, w.redis.SCard(t.Context(), members[0]).Val())
}

func TestADamagedCopyFailsOnlyItsOwnTarget(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	changes := make([]*model.Change, 50)
	for i := range changes {
		changes[i] = likeChange(strconv.Itoa(i), "bob", model.React)
		n.Like(changes[i].ID, "ann")
	}
	require.NoError(t, w.redis.Set(t.Context(), w.redis.Keys(t.Context(), "*:members:0").Val()[0], "text", 0).Err())

	n.redis.Write(t.Context(), changes)
	require.ErrorContains(t, changes[0].Err, "damaged")
	for _, change := range changes[1:] {
		require.NoError(t, change.Err)
	}
	require.NoError(t, n.Delete(t.Context(), board("0")))
	n.create(board("0"), model.Target{})
	assert.True(t, n.Like("0", "ann").Changed)
}

func TestAFullRedisRefusesWritesAndStillFlushes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	require.NoError(t, w.redis.ConfigSet(t.Context(), "maxmemory", "1").Err())

	change := &model.Change{Target: board("b"), Views: 1}
	n.redis.Write(t.Context(), []*model.Change{change})
	require.ErrorIs(t, change.Err, model.ErrUnavailable)
	assert.Equal(t, both(5), n.counts("b"))
	require.NoError(t, n.Flush(t.Context()))
	assert.Equal(t, both(5), w.Stored("b"))
}

func TestAWriteToABoardThatIsStillLoadingKeepsToItsDeadline(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	const likes = largeLoad + 1
	w.AddBoard("big", likes, "m")
	// With both loaders at work, the load lasts for as long as the test wants.
	done := make(chan struct{})
	for range largeLoaders {
		n.largeLoads <- func(context.Context) error { <-done; return nil }
	}

	_, err := n.Try(servicetest.Write{Target: board("big"), Member: "early", Effect: model.React, Deadline: time.Now().Add(2 * time.Second)})
	assert.ErrorIs(t, err, model.ErrWaitedTooLong)
	assert.True(t, n.Like("other", "ann").Changed)
	assert.Len(t, n.largeLoads, 1)
	close(done)
	assert.EqualValues(t, likes+1, n.Like("big", "late").Counts[model.Like])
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
	assert.EqualValues(t, 1, n.Like("b", "m0").Counts[model.Like])
}

func TestTargetsLoadedTogetherEachGetTheirOwnLikes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	sizes := map[string]int{"empty": 0, "few": 3, "nearly too many": smallLoad - 1, "too many": smallLoad + 1, "held": 1}
	var changes []*model.Change
	for id, size := range sizes {
		w.AddBoard(id, size, id)
		changes = append(changes, &model.Change{Target: board(id)})
	}
	changes = append(changes, &model.Change{Target: board("missing")}, &model.Change{Target: board("new"), Create: true})
	release := w.HoldRows("held")
	require.NoError(t, n.WriteSlow(t.Context(), &model.Batch{Changes: changes}))
	release()

	n.redis.Write(t.Context(), changes)
	for _, change := range changes {
		left := change.ID == "too many" || change.ID == "held" || change.ID == "missing"
		assert.Equal(t, map[bool]error{true: model.ErrNotLoaded}[left], change.Err, change.ID)
	}
	for id, size := range sizes {
		assert.Equal(t, size == 0, n.Like(id, id+strconv.Itoa(size)).Changed, id)
		assert.EqualValues(t, max(size, 1)+1, n.Like(id, "few1 too").Counts[model.Like], id)
	}
}
