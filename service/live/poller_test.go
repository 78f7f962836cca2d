package live

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

// world is a poller whose rounds the test runs itself, so that it can count
// them. The black-box tests use the real stores.
type world struct {
	*Poller
	t       *testing.T
	likes   map[string]int64
	lookups int
	// afterRead, unless nil, runs between a read and its return.
	afterRead func() error
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, likes: map[string]int64{}}
	w.Poller = newPoller(func(_ context.Context, _ model.Kind, ids []string, _ bool) (states []*model.Snapshot, err error) {
		w.lookups += len(ids)
		for _, id := range ids {
			states = append(states, &model.Snapshot{Target: model.Target{Kind: model.Board, ID: id}, Counts: map[string]int64{model.Like: w.likes[id]}})
		}
		if w.afterRead != nil {
			err = w.afterRead()
		}
		return states, err
	})
	return w
}

// watch follows the n boards from first on.
func (w *world) watch(caller model.Caller, first, n int) (*Watch, error) {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = strconv.Itoa(first + i)
	}
	watch, _, err := w.Watch(w.t.Context(), Request{Caller: caller, IDs: map[model.Kind][]string{model.Board: ids}})
	return watch, err
}

// quiet follows ten sweeps' worth of boards, until none of them is due. The sweep reaches board 999 last.
func (w *world) quiet() *Watch {
	watch, err := w.watch(model.Caller{Backend: true}, 0, 10*sweepSize)
	require.NoError(w.t, err)
	require.Empty(w.t, w.rounds(watch, 1))
	w.lookups = 0
	return watch
}

// rounds runs n rounds, and gives what the watch takes after them.
func (w *world) rounds(watch *Watch, n int) (taken []string) {
	for range n {
		require.NoError(w.t, w.poll(w.t.Context(), false))
	}
	for _, update := range watch.Take() {
		taken = append(taken, fmt.Sprint(update.ID, "=", update.State.Counts[model.Like]))
	}
	return taken
}

var announced = []model.Target{{Kind: model.Board, ID: "999"}}

func TestTheSweepFindsAnUnannouncedChangeAtAFixedCost(t *testing.T) {
	w := newWorld(t)
	watch := w.quiet()
	w.likes["999"] = 1
	assert.Equal(t, []string{"999=1"}, w.rounds(watch, 10))
	assert.Equal(t, 10*sweepSize, w.lookups)

	w.likes["999"] = 2
	assert.Equal(t, []string{"999=2"}, w.rounds(watch, 1), "a target that has just changed is read in each round")
	w.rounds(watch, activeRounds)
	assert.Empty(t, w.schedules[false].due, "and then it is quiet again")
}

func TestAnAnnouncementOutlastsAFailedRead(t *testing.T) {
	w := newWorld(t)
	watch := w.quiet()
	w.likes["999"] = 1
	w.expect(announced)
	w.afterRead = func() error { return model.ErrUnavailable }
	require.ErrorIs(t, w.poll(t.Context(), false), model.ErrUnavailable)
	w.afterRead = nil
	assert.Equal(t, []string{"999=1"}, w.rounds(watch, 1))
}

func TestAnAnnouncementDuringARoundCountsForTheNext(t *testing.T) {
	w := newWorld(t)
	watch := w.quiet()
	w.expect(announced)
	ids := w.schedules[false].begin()[model.Board]
	states, err := w.read(t.Context(), model.Board, ids, false)
	require.NoError(t, err)
	w.likes["999"] = 1
	w.expect(announced)
	w.publish(model.Board, ids, false, states)
	assert.Equal(t, []string{"999=1"}, w.rounds(watch, 1))
}

func TestAChangeRightAfterAWatchsOwnReadIsNotMissed(t *testing.T) {
	w := newWorld(t)
	w.quiet()
	w.afterRead = func() error { w.likes["999"] = 1; return nil }
	watch, err := w.watch(model.Caller{Member: "ann"}, 999, 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"999=1"}, w.rounds(watch, 1))
}

func TestItTakesOverAThousandCallersToUseUpAResource(t *testing.T) {
	t.Parallel()
	for r, limit := range limits {
		q, callers := quota{callers: map[model.Caller]usage{}}, 0
		var step usage
		step[r] = max(1, limit.shares[3]/4)
		for err := error(nil); !errors.As(err, new(model.OverloadedError)); callers++ {
			for err = nil; err == nil; {
				err = q.take(model.Caller{Member: strconv.Itoa(callers)}, step, step)
			}
		}
		assert.Greater(t, callers, 1000, limit.unit)
		assert.Equal(t, limit.total, q.server[r], limit.unit)
	}
}

func TestClosedAndFailedWatchesGiveEverythingBack(t *testing.T) {
	w := newWorld(t)
	ann := model.Caller{Member: "ann"}
	first, err := w.watch(ann, 0, 2000)
	require.NoError(t, err)
	_, err = w.watch(model.Caller{Member: "ann", Address: "elsewhere"}, 2000, 1)
	require.ErrorAs(t, err, new(model.OverShareError))
	second, err := w.watch(ann, 0, 10)
	require.NoError(t, err, "targets that are watched already cost the server nothing")

	w.afterRead = func() error { return model.ErrUnavailable }
	_, err = w.watch(model.Caller{Member: "bob"}, 1995, 10)
	require.ErrorIs(t, err, model.ErrUnavailable)
	first.Close()
	assert.Equal(t, usage{streams: 1, watchedTargets: 10}, w.quota.server)
	second.Close()
	assert.Equal(t, quota{callers: map[model.Caller]usage{}}, w.quota)
	assert.Zero(t, len(w.topics)+len(w.schedules[false].due)+w.schedules[false].sweep.Len())
}
