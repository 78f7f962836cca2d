package service

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository"
)

func TestLikesThatArriveDuringAFlushAreInTheNext(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)

	seals := n.seal("b")
	n.add("b", 5, 8)
	saved := n.commit(seals)
	n.add("b", 8, 9)
	require.NoError(t, n.cache.Acknowledge(t.Context(), repository.Board, saved))
	assert.Equal(t, both(5), w.stored("b"))
	assert.Equal(t, both(9), n.counts("b"))

	n.flush()
	assert.Equal(t, both(9), w.stored("b"))
}

func TestACrashAtEachStepOfAFlushLosesAndDoublesNothing(t *testing.T) {
	w := newWorld(t)
	crashed, heir := w.start(buffered), w.start(buffered)
	crashes := map[string]func(id string){
		"after the seal":   func(id string) { crashed.seal(id) },
		"after the commit": func(id string) { crashed.commit(crashed.seal(id)) },
	}
	heirs := map[string]func(id string){
		"flushes": func(string) { heir.flush() },
		"edits":   func(id string) { require.NoError(t, heir.editEach(t.Context(), []string{id}, evict(repository.Board))) },
	}
	for step, crash := range crashes {
		for action, finish := range heirs {
			id := step + ", the heir " + action
			crashed.add(id, 0, 5)
			crash(id)
			heir.add(id, 5, 8)
			finish(id)
			assert.Equal(t, both(8), w.stored(id), id)
			assert.Equal(t, both(8), heir.counts(id), id)
		}
	}
}

func TestAFlusherThatWakesLateChangesNothing(t *testing.T) {
	w := newWorld(t)
	late, other := w.start(buffered), w.start(buffered)
	late.add("b", 0, 5)
	seals := late.seal("b")
	other.flush()
	other.add("b", 5, 8)
	pending := other.seal("b")

	require.NoError(t, late.cache.Acknowledge(t.Context(), repository.Board, late.commit(seals)))
	assert.Equal(t, both(5), w.stored("b"))
	other.commit(pending)
	assert.Empty(t, late.commit(seals))
	other.flush()
	assert.Equal(t, both(8), w.stored("b"))
}

func TestTwoServersFlushingAtOnceLoseAndDoubleNothing(t *testing.T) {
	w := newWorld(t)
	nodes := []node{w.start(buffered), w.start(buffered)}
	ctx, done := context.WithCancel(t.Context())
	var flushers sync.WaitGroup
	for _, n := range nodes {
		flushers.Go(func() {
			for ctx.Err() == nil {
				assert.NoError(t, n.flushSome(t.Context(), repository.Board, []string{"b"}))
			}
		})
	}
	for i := range 40 {
		nodes[i%2].add("b", 10*i, 10*i+10)
	}
	done()
	flushers.Wait()
	nodes[0].flush()
	assert.Equal(t, both(400), w.stored("b"))
}

func TestOneBadTargetStopsNeitherTheSchedulerNorTheOthers(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered, func(c *Config) { c.FlushInterval = 50 * time.Millisecond })
	n.view("bad")
	n.view("held")
	w.sql.MustExec(`ALTER TABLE likelock.board_likes ADD CONSTRAINT bad CHECK (board_id <> 'bad')`)
	release := w.holdRow("held")
	n.like("bad", "ann")
	n.like("held", "ann")

	// Enough boards that some share the bad one's shard, twice so that a failed flush lies between.
	for round := range int64(2) {
		for i := range 50 {
			n.view("good" + strconv.Itoa(i))
		}
		require.Eventually(t, func() bool {
			var views int64
			return w.sql.Get(&views, `SELECT sum(view_count) FROM likelock.boards WHERE id LIKE 'good%'`) == nil && views == 50*(round+1)
		}, patience, tick)
	}
	require.ErrorContains(t, n.Flush(t.Context()), `board "bad"`)

	release()
	w.sql.MustExec(`ALTER TABLE likelock.board_likes DROP CONSTRAINT bad`)
	assert.Eventually(t, func() bool { return w.stored("bad") == both(1) && w.stored("held") == both(1) }, patience, tick)
}

func TestLoadedTargetsWorkWhilePostgreSQLIsDown(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t)
	w := worldOn(t, postgres.URL())
	n := w.start(buffered)
	n.add("b", 0, 3)

	postgres.Kill()
	n.add("b", 3, 10)
	assert.Equal(t, both(10), n.counts("b"))
	require.ErrorIs(t, n.Flush(t.Context()), repository.ErrUnavailable)
	_, err := n.try(Write{Target: board("cold"), View: true, Create: true})
	require.ErrorIs(t, err, repository.ErrUnavailable)

	require.NoError(t, postgres.Start(t.Context()))
	n.flush()
	assert.Equal(t, both(10), w.stored("b"))
}

func TestABacklogIsBoundedAndFlushedInPieces(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.view("b")
	n.flush()
	release := w.holdRow("b")

	// Long ids reach the bound with few likes. Every other batch takes its likes back.
	change := &repository.Change{ID: "b", Members: make([]repository.MemberChange, 1000)}
	for i := range change.Members {
		change.Members[i] = repository.MemberChange{ID: strings.Repeat("m", 250) + strconv.Itoa(i), Effect: repository.Flip}
	}
	batches := 0
	for ; batches < 100; batches++ {
		if n.cache.Write(t.Context(), repository.Board, []*repository.Change{change}); change.Err != nil {
			break
		}
	}
	assert.InDelta(t, repository.MaxShardBacklog/2/263_000, batches, 2)
	_, err := n.try(Write{Target: board("b"), View: true})
	require.ErrorAs(t, err, new(OverloadedError))
	assert.ErrorContains(t, err, "32 MiB")

	// The flush interval is an hour: only the backlog can start this flush.
	release()
	require.Eventually(t, func() bool {
		return w.redis.Exists(t.Context(), w.redis.Keys(t.Context(), "*:pending").Val()...).Val() == 0
	}, 2*patience, tick)
	assert.Equal(t, [2]int64{int64(batches%2) * 1000, 1}, w.stored("b"))
}

func TestALikeGivenAgainIsFlushedWithItsNewTime(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.like("b", "ann")
	n.like("b", "bob")
	n.flush()
	for range 4 {
		n.write(Write{Target: board("b"), Member: "ann", Effect: repository.Flip})
	}
	n.flush()

	page, err := n.Likes(t.Context(), board("b"), Paging{Limit: 5})
	require.NoError(t, err)
	require.Len(t, page.Items, 2)
	assert.Equal(t, "ann", page.Items[0].Member)
}

func TestStopFlushes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.add("b", 0, 5)
	assert.Equal(t, both(0), w.stored("b"))
	n.stop()
	assert.Equal(t, both(5), w.stored("b"))
}

func TestIdleTargetsLeaveRedisOnlyOnceFlushed(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered, func(c *Config) { c.IdleExpiry = time.Millisecond })
	n.add("b", 0, 5)
	release := w.holdRow("b")
	for range 3 {
		n.flush()
	}
	assert.Equal(t, both(5), n.counts("b"))

	release()
	require.Eventually(t, func() bool {
		return n.Flush(t.Context()) == nil && len(w.redis.Keys(t.Context(), "likelock:{s[0-9]*").Val()) == 0
	}, patience, tick)
	assert.False(t, n.like("b", "m0").Changed)
	assert.Equal(t, both(5), n.counts("b"))
}
