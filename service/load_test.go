package service

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository"
)

func TestFlushedLikesSurviveAnEmptiedRedis(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 50)
	n.flush()
	w.emptyRedis()

	assert.Equal(t, both(50), n.counts("b"))
	assert.Empty(t, w.redis.Keys(t.Context(), "*board*").Val(), "a read loads nothing")
	for i := range 50 {
		assert.False(t, n.like("b", "m"+strconv.Itoa(i)).Changed)
	}
	assert.EqualValues(t, 51, n.like("b", "new").Likes)
}

func TestAnOlderSnapshotCountsNothingTwice(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	// At the snapshot each board has 5 pending, which are then flushed: all of
	// them, or as a seal with 3 more behind it, or not at all.
	n.add("flushed", 0, 5)
	n.add("sealed", 0, 2)
	seals := n.seal("sealed")
	n.add("sealed", 2, 5)
	n.add("pending", 0, 5)
	w.snapshotRedis()
	n.add("flushed", 5, 9)
	require.NoError(t, n.flushSome(t.Context(), repository.Board, []string{"flushed"}))
	n.commit(seals)

	w.rewindRedis(n)
	want := map[string]int64{"flushed": 9, "sealed": 5, "pending": 5}
	for id, count := range want {
		assert.Equal(t, both(count), n.counts(id), id)
		assert.False(t, n.like(id, "m4").Changed, id)
		assert.Equal(t, count+1, n.view(id).Views, id)
	}
	n.flush()
	for id, count := range want {
		assert.Equal(t, [2]int64{count, count + 1}, w.stored(id), id)
	}
}

func TestAFlushFromBeforeRedisLostItsDataCannotFollowAReload(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	seals := n.seal("b")
	w.emptyRedis()
	n.add("b", 0, 1)

	assert.Empty(t, n.commit(seals))
	n.flush()
	assert.Equal(t, both(1), w.stored("b"))
	assert.Equal(t, both(1), n.counts("b"))
}

func TestACopyThatStrayedFromItsRowIsReplaced(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	// As when PostgreSQL is restored from a backup under a Redis that kept running.
	w.sql.MustExec(`UPDATE likelock.boards SET version = 1, view_count = 70`)
	n.flush()
	assert.EqualValues(t, 71, n.view("b").Views)
}

func TestABoardDeletedWithLikesPendingStaysDeleted(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	comment := repository.Target{Kind: repository.Comment, ID: "c"}
	_, _, err := n.Put(t.Context(), comment, new("b"), "")
	require.NoError(t, err)
	n.write(Write{Target: comment, Member: "ann", Effect: repository.Like})
	seals := n.seal("b")
	w.snapshotRedis()

	require.NoError(t, n.Delete(t.Context(), board("b")))
	n.commit(seals)
	w.rewindRedis(n)
	for _, target := range []repository.Target{board("b"), comment} {
		_, err = n.Get(t.Context(), target, "")
		assert.Equal(t, NotFoundError{target}, err)
		_, err = n.try(Write{Target: target, Member: "bob", Effect: repository.Like})
		assert.Equal(t, NotFoundError{target}, err)
	}
	n.flush()

	var rows int
	require.NoError(t, w.sql.Get(&rows, `SELECT (SELECT count(*) FROM likelock.boards) + (SELECT count(*) FROM likelock.comments)
		+ (SELECT count(*) FROM likelock.board_likes) + (SELECT count(*) FROM likelock.comment_likes)`))
	assert.Zero(t, rows)
	assert.Empty(t, w.redis.Keys(t.Context(), "likelock:{s[0-9]*").Val())
}

// claim is the first half of a load.
func (n node) claim(id string) (repository.Claim, *repository.State) {
	var state *repository.State
	e := n.newEdit()
	e.load = true
	require.NoError(n.t, e.run(n.t.Context(), n.db.Transact, func(ctx context.Context, e *edit) (err error) {
		state, err = e.takeOne(ctx, board(id), "", nil)
		return err
	}))
	return e.claim, state
}

func TestALoadThatWasOvertakenInstallsNothing(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	n.flush()
	w.emptyRedis()

	claim, state := n.claim("b")
	w.snapshotRedis()
	require.NoError(t, n.EditEach(t.Context(), repository.Board, []string{"b"}, false, func(ctx context.Context, tx *repository.Tx, _ []string) error {
		unlike := repository.MemberChange{ID: "m0", Effect: repository.Unlike}
		return tx.Write(ctx, repository.Board, []*repository.Change{{ID: "b", Members: []repository.MemberChange{unlike}}})
	}))
	require.ErrorIs(t, n.fill(t.Context(), board("b"), claim, state), repository.ErrBusy)

	// Nor does the claim come back to life with the snapshot that holds it.
	w.rewindRedis(n)
	require.ErrorIs(t, n.fill(t.Context(), board("b"), claim, state), repository.ErrBusy)
	assert.Equal(t, [2]int64{4, 5}, n.counts("b"))
}

func TestALargeBoardIsLoadedInPagesAndHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	const likes = 2*loadPage + 7
	w.sql.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('big', $1)`, likes)
	w.sql.MustExec(`INSERT INTO likelock.board_likes SELECT 'big', 'm' || i FROM generate_series(1, $1::int) AS i`, likes)

	claim, state := n.claim("big")
	assert.True(t, n.like("other", "ann").Changed)
	assert.EqualValues(t, likes, n.counts("big")[0])
	require.NoError(t, n.fill(t.Context(), board("big"), claim, state))

	members := w.redis.Keys(t.Context(), "*:members:big").Val()
	require.Len(t, members, 1)
	assert.EqualValues(t, likes, w.redis.SCard(t.Context(), members[0]).Val())
	assert.EqualValues(t, likes+1, n.like("big", "new").Likes)
}

func TestADamagedCopyFailsOnlyItsOwnTarget(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	changes := make([]*repository.Change, 50)
	for i := range changes {
		changes[i] = &repository.Change{ID: strconv.Itoa(i), Members: []repository.MemberChange{{ID: "bob", Effect: repository.Like}}}
		n.like(changes[i].ID, "ann")
	}
	require.NoError(t, w.redis.Set(t.Context(), w.redis.Keys(t.Context(), "*:members:0").Val()[0], "text", 0).Err())

	n.cache.Write(t.Context(), repository.Board, changes)
	require.ErrorContains(t, changes[0].Err, "damaged")
	for _, change := range changes[1:] {
		require.NoError(t, change.Err)
	}
	require.NoError(t, n.Delete(t.Context(), board("0")))
	assert.True(t, n.like("0", "ann").Changed)
}

func TestAFullRedisRefusesWritesAndStillFlushes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	require.NoError(t, w.redis.ConfigSet(t.Context(), "maxmemory", "1").Err())

	change := &repository.Change{ID: "b", Views: 1}
	n.cache.Write(t.Context(), repository.Board, []*repository.Change{change})
	require.ErrorIs(t, change.Err, repository.ErrUnavailable)
	assert.Equal(t, both(5), n.counts("b"))
	require.NoError(t, n.flushTargets(t.Context()))
	assert.Equal(t, both(5), w.stored("b"))
}

func TestAWriteToABoardThatIsStillLoadingKeepsToItsDeadline(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	const likes = largeLoad + 1
	w.sql.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ('big', $1)`, likes)
	w.sql.MustExec(`INSERT INTO likelock.board_likes SELECT 'big', 'm' || i FROM generate_series(1, $1::int) AS i`, likes)
	// With both loaders at work, the load lasts for as long as the test wants.
	done := make(chan struct{})
	for range largeLoaders {
		n.largeLoads <- func(context.Context) error { <-done; return nil }
	}

	_, err := n.try(Write{Target: board("big"), Member: "early", Effect: repository.Like, Deadline: time.Now().Add(2 * time.Second)})
	assert.ErrorIs(t, err, ErrWaitedTooLong)
	assert.True(t, n.like("other", "ann").Changed)
	assert.Len(t, n.largeLoads, 1)
	close(done)
	assert.EqualValues(t, likes+1, n.like("big", "late").Likes)
}

func TestCopiesThatAnotherDatabaseLeftInRedisAreNotBelieved(t *testing.T) {
	w := newWorld(t)
	old := w.start(buffered)
	old.add("b", 0, 5)
	old.stop()

	w.url = stacktest.Database(t)
	n := w.start(buffered)
	_, err := n.Get(t.Context(), board("b"), "")
	require.ErrorAs(t, err, new(NotFoundError))
	assert.EqualValues(t, 1, n.like("b", "m0").Likes)
}

func TestTargetsLoadedTogetherEachGetTheirOwnLikes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	sizes := map[string]int64{"empty": 0, "few": 3, "nearly too many": smallLoad - 1, "too many": smallLoad + 1, "held": 1}
	var changes []*repository.Change
	for id, size := range sizes {
		w.sql.MustExec(`INSERT INTO likelock.boards (id, like_count) VALUES ($1, $2)`, id, size)
		w.sql.MustExec(`INSERT INTO likelock.board_likes SELECT $1, $1 || i FROM generate_series(1, $2::int) AS i`, id, size)
		changes = append(changes, &repository.Change{ID: id})
	}
	changes = append(changes, &repository.Change{ID: "missing"}, &repository.Change{ID: "new", Create: true})
	release := w.holdRow("held")
	bufferStore{Cache: n.cache, service: n.Service}.WriteAside(t.Context(), repository.Board, changes)
	release()

	n.cache.Write(t.Context(), repository.Board, changes)
	for _, change := range changes {
		left := change.ID == "too many" || change.ID == "held" || change.ID == "missing"
		assert.Equal(t, map[bool]error{true: repository.ErrCold}[left], change.Err, change.ID)
	}
	for id, size := range sizes {
		assert.Equal(t, size == 0, n.like(id, id+strconv.FormatInt(size, 10)).Changed, id)
		assert.Equal(t, max(size, 1)+1, n.like(id, "few1 too").Likes, id)
	}
}
