//go:build slow

package buffer

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

func TestLikesThatArriveDuringAFlushAreInTheNext(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)

	seals := n.seal("b")
	n.Add("b", 5, 8)
	saved := n.commitSeals(seals)
	n.Add("b", 8, 9)
	require.NoError(t, n.redis.Acknowledge(t.Context(), saved))
	assert.Equal(t, both(5), w.Stored("b"))
	assert.Equal(t, both(9), n.counts("b"))

	n.flush()
	assert.Equal(t, both(9), w.Stored("b"))
}

func TestACrashAtEachStepOfAFlushLosesAndDoublesNothing(t *testing.T) {
	w := newWorld(t)
	crashed, heir := w.start(buffered), w.start(buffered)
	crashes := map[string]func(id string){
		"after the seal":   func(id string) { crashed.seal(id) },
		"after the commit": func(id string) { crashed.commitSeals(crashed.seal(id)) },
	}
	heirs := map[string]func(id string){
		"flushes": func(string) { heir.flush() },
		"edits":   func(id string) { require.NoError(t, heir.editor.Each(t.Context(), boards(id), evict)) },
	}
	for step, crash := range crashes {
		for action, finish := range heirs {
			id := step + ", the heir " + action
			crashed.Add(id, 0, 5)
			crash(id)
			heir.Add(id, 5, 8)
			finish(id)
			assert.Equal(t, both(8), w.Stored(id), id)
			assert.Equal(t, both(8), heir.counts(id), id)
		}
	}
}

func TestAFlusherThatWakesLateChangesNothing(t *testing.T) {
	w := newWorld(t)
	late, other := w.start(buffered), w.start(buffered)
	late.Add("b", 0, 5)
	seals := late.seal("b")
	other.flush()
	other.Add("b", 5, 8)
	pending := other.seal("b")

	require.NoError(t, late.redis.Acknowledge(t.Context(), late.commitSeals(seals)))
	assert.Equal(t, both(5), w.Stored("b"))
	other.commitSeals(pending)
	assert.Empty(t, late.commitSeals(seals))
	other.flush()
	assert.Equal(t, both(8), w.Stored("b"))
}

func TestTwoServersFlushingAtOnceLoseAndDoubleNothing(t *testing.T) {
	w := newWorld(t)
	nodes := []node{w.start(buffered), w.start(buffered)}
	ctx, done := context.WithCancel(t.Context())
	var flushers sync.WaitGroup
	for _, n := range nodes {
		flushers.Go(func() {
			for ctx.Err() == nil {
				// One may give up its wait for the row that the other has locked.
				if err := n.flushSome(t.Context(), boards("b")); !errors.Is(err, model.ErrBusy) {
					assert.NoError(t, err)
				}
			}
		})
	}
	for i := range 40 {
		nodes[i%2].Add("b", 10*i, 10*i+10)
	}
	done()
	flushers.Wait()
	nodes[0].flush()
	assert.Equal(t, both(400), w.Stored("b"))
}

func TestOneBadTargetStopsNeitherTheSchedulerNorTheOthers(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered, func(c *settings) { c.FlushInterval = 50 * time.Millisecond })
	n.View("bad")
	n.View("held")
	w.SQL.MustExec(`ALTER TABLE likelock.stored_reactions ADD CONSTRAINT bad CHECK (member_id <> 'eve')`)
	release := w.HoldRows("held")
	n.Like("bad", "eve")
	n.Like("held", "ann")

	// Enough boards that some share the bad one's shard, twice so that a failed flush lies between.
	for round := range int64(2) {
		for i := range 50 {
			n.View("good" + strconv.Itoa(i))
		}
		require.Eventually(t, func() bool {
			var views int64
			return w.SQL.Get(&views, `SELECT sum(view_count) FROM likelock.boards WHERE id LIKE 'good%'`) == nil && views == 50*(round+1)
		}, patience, tick)
	}
	require.ErrorContains(t, n.Flush(t.Context()), `board "bad"`)

	release()
	w.SQL.MustExec(`ALTER TABLE likelock.stored_reactions DROP CONSTRAINT bad`)
	assert.Eventually(t, func() bool { return w.Stored("bad") == both(1) && w.Stored("held") == both(1) }, patience, tick)
}

func TestLoadedTargetsWorkWhilePostgreSQLIsDown(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t)
	w := worldOn(t, postgres.URL())
	n := w.start(buffered)
	n.Add("b", 0, 3)

	postgres.Kill()
	n.Add("b", 3, 10)
	assert.Equal(t, both(10), n.counts("b"))
	require.ErrorIs(t, n.Flush(t.Context()), model.ErrUnavailable)
	_, err := n.Try(servicetest.Write{Target: board("cold"), Effect: model.View, Create: true})
	require.ErrorIs(t, err, model.ErrUnavailable)

	require.NoError(t, postgres.Start(t.Context()))
	n.flush()
	assert.Equal(t, both(10), w.Stored("b"))
}

func TestABacklogIsBoundedAndFlushedInPieces(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.View("b")
	n.flush()
	release := w.HoldRows("b")

	// Long ids reach the bound with few likes. Every other batch takes its likes back.
	change := &model.Change{Target: board("b")}
	for i := range 1000 {
		change.Add(strings.Repeat("m", 250)+strconv.Itoa(i), model.ReactionChange{Name: model.Like, Effect: model.Toggle})
	}
	batches := 0
	for ; batches < 100; batches++ {
		if n.redis.Write(t.Context(), []*model.Change{change}); change.Err != nil {
			break
		}
	}
	assert.InDelta(t, redisstore.MaxShardBacklog/2/263_000, batches, 2)
	_, err := n.Try(servicetest.Write{Target: board("b"), Effect: model.View})
	require.ErrorAs(t, err, new(model.OverloadedError))
	assert.ErrorContains(t, err, "32 MiB")

	// The flush interval is an hour: only the backlog can start this flush.
	release()
	require.Eventually(t, func() bool {
		return w.redis.Exists(t.Context(), w.redis.Keys(t.Context(), "*:pending").Val()...).Val() == 0
	}, 2*patience, tick)
	assert.Equal(t, [2]int64{int64(batches%2) * 1000, 1}, w.Stored("b"))
}

func TestALikeGivenAgainIsFlushedWithItsNewTime(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Like("b", "ann")
	n.Like("b", "bob")
	n.flush()
	for range 4 {
		n.Must(servicetest.Write{Target: board("b"), Member: "ann", Effect: model.Toggle})
	}
	n.flush()

	page, err := n.targets.Reactions(t.Context(), board("b"), model.Like, model.Paging{Limit: 5})
	require.NoError(t, err)
	require.Len(t, page.Items, 2)
	assert.Equal(t, "ann", page.Items[0].Member)
}

func TestStopFlushes(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered)
	n.Add("b", 0, 5)
	assert.Equal(t, both(0), w.Stored("b"))
	n.stop()
	assert.Equal(t, both(5), w.Stored("b"))
}

func TestIdleTargetsLeaveRedisOnlyOnceFlushed(t *testing.T) {
	w := newWorld(t)
	n := w.start(buffered, func(c *settings) { c.IdleExpiry = time.Millisecond })
	n.Add("b", 0, 5)
	release := w.HoldRows("b")
	for range 3 {
		n.flush()
	}
	assert.Equal(t, both(5), n.counts("b"))

	release()
	require.Eventually(t, func() bool {
		return n.Flush(t.Context()) == nil && len(w.redis.Keys(t.Context(), "likelock:{s[0-9]*").Val()) == 0
	}, patience, tick)
	assert.False(t, n.Like("b", "m0").Changed)
	assert.Equal(t, both(5), n.counts("b"))
}
