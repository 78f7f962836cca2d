//go:build slow

package fair_test

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestAFloodOfBatchesIsNotTakenForAFailedRedis(t *testing.T) {
	const connections, batches, size, targets = 16, 16, 1000, 10_000
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--auto-create", "--view-window=1h")

	var (
		counted atomic.Int64
		flood   sync.WaitGroup
		ended   atomic.Bool
	)
	flood.Go(func() {
		defer ended.Store(true)
		apptest.Concurrently(batches, connections, func(batch int) bool {
			writes := make([]map[string]any, size)
			for i := range writes {
				writes[i] = map[string]any{"action": "view", "target": fmt.Sprint("board:", (batch*size+i)%targets), "member_id": batch}
			}
			type result struct {
				Code    string
				Counted bool
			}
			reply := server.Do("POST", "/api/v1/batch", map[string]any{"writes": writes})
			for _, view := range apptest.JSON[struct{ Results []result }](reply).Results {
				// Each is a first view, so it is counted, or refused for having waited.
				if view.Counted {
					counted.Add(1)
				} else if !assert.Contains(t, []string{"overloaded", "lock_timeout"}, view.Code) {
					break
				}
			}
			return true
		})
	})
	for !ended.Load() {
		search := server.Do("POST", "/api/v1/searches", map[string]string{"keyword": "tea"})
		if !assert.Equal(t, 200, search.Status, search) {
			break
		}
	}
	flood.Wait()

	var stored int64
	require.NoError(t, stores.DB(t).Get(&stored, `SELECT sum(view_count) FROM likelock.boards`))
	assert.Equal(t, counted.Load(), stored)
	assert.NotContains(t, server.Stderr(), "Redis is unreachable")
}

func TestTheLagOfTheRankingsGrowsWhileTheirTurnIsStuck(t *testing.T) {
	t.Parallel()
	stores, addr := apptest.NewStores(t), stacktest.Port(t).Addr()
	server := apptest.Serve(t, stores, "--metrics-listen", addr)
	board := server.Create(apptest.Board("1"))
	lag := func() float64 {
		metrics := apptest.NewClient(t, "http://"+addr).Get("/metrics").Body
		seconds, err := strconv.ParseFloat(string(regexp.MustCompile(`\nlikelock_scores_lag_seconds (\S+)`).FindSubmatch(metrics)[1]), 64)
		assert.NoError(t, err)
		return seconds
	}

	db := stores.DB(t)
	tx := db.MustBegin()
	tx.MustExec(`LOCK likelock.rankings`)
	server.Like(board, "ann")
	time.Sleep(3 * time.Second) // The passing of time is what the metric must show.
	assert.Greater(t, lag(), 1.9)
	require.NoError(t, tx.Rollback())
	require.Eventually(t, func() bool { return lag() == 0 }, apptest.Patience, 20*time.Millisecond)
}
