package write

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

const patience, tick = servicetest.Patience, servicetest.Tick

var board, both = servicetest.Board, servicetest.Both

type node struct {
	servicetest.Client
	committer *committer
}

func start(t *testing.T) (*servicetest.Database, node) {
	return startWith(t, func(store Store) Store { return store })
}

// startWith gives a new database, and a committer that writes to it through the store that wrap gives.
func startWith(t *testing.T, wrap func(Store) Store) (*servicetest.Database, node) {
	t.Parallel()
	db := servicetest.Open(t, stacktest.Database(t))
	kinds, err := targets.LoadKinds(t.Context(), postgres.NewKinds(db.DB), patience, targets.NoBuffer{})
	require.NoError(t, err)
	bans, err := moderation.StartBans(t.Context(), postgres.NewBans(db.DB), moderation.BanConfig{}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	bans.Stop() // The committer then hears of a ban only from a batch that is refused.

	byBackend := func(w *model.Write) bool { return w.Caller.Backend }
	store := wrap(postgres.NewTargets(db.DB, servicetest.FirstEpoch))
	c := startCommitter(store, rules{kinds: kinds, bans: bans, mayCreate: byBackend}, nil)
	t.Cleanup(c.stop)
	apply := func(ctx context.Context, w *model.Write) { c.commit(ctx, []*model.Write{w}) }
	return db, node{servicetest.Client{T: t, Apply: apply}, c}
}

// busyTargets is how many targets have unanswered writes.
func (n node) busyTargets() int {
	n.committer.mu.Lock()
	defer n.committer.mu.Unlock()
	return len(n.committer.queues)
}

func TestAWriteThatGaveUpWaitingIsNeverApplied(t *testing.T) {
	w, n := start(t)
	n.View("b")
	release := w.HoldRows("b")

	var writes sync.WaitGroup
	writes.Go(func() { assert.EqualValues(t, 1, n.Like("b", "patient").Counts[model.Like]) })
	_, err := n.Try(servicetest.Write{Target: board("b"), Member: "late", Effect: model.React, Deadline: time.Now().Add(50 * time.Millisecond)})
	require.ErrorIs(t, err, model.ErrWaitedTooLong)

	ctx, hangUp := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, hangUp)
	gone := servicetest.Write{Target: board("b"), Member: "gone", Effect: model.React}.Build()
	n.Apply(ctx, gone)
	require.ErrorIs(t, gone.Result.Err, context.Canceled)

	release()
	writes.Wait()
	assert.Equal(t, both(1), w.Stored("b"))
}

// stallingStore holds up a batch that has the board "stalled", until resume is closed.
type stallingStore struct {
	Store
	stalled, resume chan struct{}
}

func (s stallingStore) Write(ctx context.Context, batch *model.Batch) error {
	if batch.Changes[0].ID == "stalled" {
		close(s.stalled)
		<-s.resume
	}
	return s.Store.Write(ctx, batch)
}

func TestALargeBatchThatStallsDoesNotHoldBackASmallOne(t *testing.T) {
	store := stallingStore{stalled: make(chan struct{}), resume: make(chan struct{})}
	w, n := startWith(t, func(inner Store) Store {
		store.Store = inner
		return store
	})
	w.AddBoard("stalled", 0, "")
	var run []*model.Write
	for i := range 50 {
		run = append(run, servicetest.Write{Target: board("stalled"), Member: strconv.Itoa(i), Effect: model.React}.Build())
	}
	var large sync.WaitGroup
	large.Go(func() { n.committer.commit(t.Context(), run) })
	<-store.stalled

	assert.True(t, n.Like("other", "ann").Changed)
	close(store.resume)
	large.Wait()
	assert.Equal(t, [2]int64{50, 0}, w.Stored("stalled"))
}

func TestManyHeldTargetsLeaveTheOthersFree(t *testing.T) {
	w, n := start(t)
	const held = 10 * slowSlots
	for i := range held {
		w.AddBoard("held"+strconv.Itoa(i), 0, "")
	}
	release := w.HoldRows("held%")
	var writes sync.WaitGroup
	for i := range held {
		writes.Go(func() { assert.True(t, n.Like("held"+strconv.Itoa(i), "ann").Changed) })
	}
	require.Eventually(t, func() bool { return n.busyTargets() == held }, patience, tick)

	n.Add("new", 0, 20)
	assert.Equal(t, both(20), w.Stored("new"))
	release()
	writes.Wait()
	assert.Eventually(t, func() bool { return n.busyTargets() == 0 }, patience, tick)
}

// Statistics in which every post has one like make the index by time look as
// good as the primary key. On a hot post it would be read whole for each like.
func TestALikeNeverScansThePostsOtherLikes(t *testing.T) {
	w, _ := start(t)
	for _, rows := range []int{0, 1, 5000} {
		w.SQL.MustExec(`TRUNCATE likelock.stored_targets, likelock.stored_reactions`)
		w.SQL.MustExec(`
			INSERT INTO likelock.stored_reactions (target, shard, kind, reaction, member_id, reacted_at)
			SELECT -i, 0, 'board', 'like', 'ann', now() FROM generate_series(1, $1::int) AS i`, rows)
		w.AddBoard("hot", 0, "")
		w.SQL.MustExec(`ANALYZE likelock.stored_targets, likelock.stored_reactions`)

		tx := w.SQL.MustBegin()
		scans := func() (n int) {
			require.NoError(t, tx.Get(&n, `SELECT sum(pg_stat_get_xact_numscans(('likelock.' || name)::regclass))
				FROM unnest('{stored_targets,stored_reactions,stored_reactions_by_time,stored_reactions_by_member}'::text[]) AS name`))
			return n
		}
		before := scans()
		for _, had := range []string{"", ",like", ""} {
			var mine string
			require.NoError(t, tx.Get(&mine, `SELECT mine FROM likelock.write($1, NULL, NULL, NULL, 'member', NULL,
				'{board}', '{hot}', '{open}', '{NULL}', '{NULL}', '{0}', '{1}', '{bob}', '{like}', '{1}', '{like}', '{}', '{}', '{board like}')`, servicetest.FirstEpoch))
			require.Equal(t, had, mine)
		}
		tx.MustExec(`SELECT likelock.look_up($1, '{board}', '{hot}', '{1}', '{bob}')`, servicetest.FirstEpoch)
		assert.Equal(t, before, scans(), "with %d rows analyzed", rows)
		require.NoError(t, tx.Rollback())
	}
}

func TestACountThatOthersHaveDamagedStopsNoLike(t *testing.T) {
	w, n := start(t)
	w.AddBoard("b", 0, "")
	w.SQL.MustExec(`UPDATE likelock.stored_targets SET counts = '{"like": -2}'`)
	assert.EqualValues(t, -1, n.Like("b", "ann").Counts[model.Like])
	assert.EqualValues(t, 0, n.Like("b", "bob").Counts[model.Like])
}

// delayingStore holds each batch that has a relayed write back until that write's deadline.
type delayingStore struct {
	Store
	// gate makes each batch wait until it is closed, and arrived tells of each such batch.
	gate, arrived chan struct{}
	// delayed receives the number of targets in each batch that was held back.
	delayed chan int
}

func (s delayingStore) Write(ctx context.Context, batch *model.Batch) error {
	s.arrived <- struct{}{}
	<-s.gate
	if !batch.BeginBy.IsZero() {
		s.delayed <- len(batch.Changes)
		time.Sleep(time.Until(batch.BeginBy) + 250*time.Millisecond)
	}
	return s.Store.Write(ctx, batch)
}

func TestARelayedWriteThatReachesPostgreSQLLateIsLeftOutAndFailsNoOther(t *testing.T) {
	store := delayingStore{gate: make(chan struct{}), arrived: make(chan struct{}, 100), delayed: make(chan int, 100)}
	w, n := startWith(t, func(inner Store) Store { store.Store = inner; return store })
	for _, id := range []string{"0", "1", "same", "other"} {
		w.AddBoard(id, 0, "")
	}
	// While every worker is busy, the next writes gather for one batch.
	var running sync.WaitGroup
	for i := range batchWorkers {
		running.Go(func() { n.View(strconv.Itoa(i)) })
		<-store.arrived
	}
	like := func(id, member string) *model.Write {
		return servicetest.Write{Target: board(id), Member: member, Effect: model.React}.Build()
	}
	writes := []*model.Write{like("same", "late"), like("same", "ann"), like("other", "ann")}
	writes[0].Relayed, writes[0].Deadline = true, time.Now().Add(time.Second)
	for _, write := range writes {
		entries, submitted := newEntries(t.Context(), []*model.Write{write})
		n.committer.submit(entries)
		running.Go(submitted.done.Wait)
	}
	close(store.gate)
	running.Wait()

	require.Len(t, store.delayed, 1)
	assert.Equal(t, 2, <-store.delayed)
	assert.ErrorIs(t, writes[0].Result.Err, model.ErrWaitedTooLong)
	for _, write := range writes[1:] {
		assert.NoError(t, write.Result.Err)
		assert.True(t, write.Result.Changed)
		assert.Equal(t, [2]int64{1, 0}, w.Stored(write.Target.ID))
	}
}
