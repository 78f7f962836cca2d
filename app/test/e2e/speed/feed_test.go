//go:build slow

package speed_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/hammer"
)

var baselinePath = flag.String("baseline", "", "the binary that BenchmarkFeed compares with; by default the last release")

// spread likes posts in turn, each time as another member.
type spread struct {
	newMembers
	posts, offset int64
}

func (s spread) Request(n int64) hammer.Request {
	request := s.newMembers.Request(s.offset + n)
	request.Path = "/boards/" + strconv.FormatInt(n*7919%s.posts, 10) + "/like"
	return request
}

// BenchmarkFeed compares a server whose feed is on and followed with one whose feed is off, and with a baseline. An
// iteration is a round, in which each has one run. A run with the feed lasts until its reader has every change.
// Make runs last some seconds, so that each has its share of the turns that keep the rankings.
func BenchmarkFeed(b *testing.B) {
	baseline := apptest.Binary{Path: *baselinePath}
	if baseline.Path == "" {
		baseline = apptest.BuildRelease(b)
	}
	for _, posts := range []int64{1, 10_000} {
		b.Run(fmt.Sprint("posts=", posts), func(b *testing.B) {
			runs := []func(round int) float64{
				newRun(b, baseline, posts, false), newRun(b, apptest.Build(b), posts, false), newRun(b, apptest.Build(b), posts, true),
			}
			var toBaseline, toOff []float64
			for round := 0; round == 0 || b.Loop(); round++ {
				var rates [3]float64
				for i := range runs {
					rates[(i+round)%3] = runs[(i+round)%3](round)
				}
				if round > 0 { // The first warms up the pools and the query plans.
					toBaseline, toOff = append(toBaseline, 100*rates[2]/rates[0]), append(toOff, 100*rates[2]/rates[1])
				}
			}
			b.ReportMetric(median(toBaseline), "%on/baseline")
			b.ReportMetric(median(toOff), "%on/off")
			b.Logf("against the baseline %.0f%% to %.0f%%", slices.Min(toBaseline), slices.Max(toBaseline))
		})
	}
}

// newRun starts a server, and gives a function that measures its likes a second.
func newRun(b *testing.B, binary apptest.Binary, posts int64, withFeed bool) func(round int) float64 {
	stores := newStores(b)
	server, db := binary.Serve(b, stores), stores.DB(b)
	apptest.Concurrently(int(posts), 16, func(i int) apptest.Target { return server.Create(apptest.Board(strconv.Itoa(i))) })
	var followed *atomic.Int64
	if withFeed {
		followed = follow(b, server)
	}
	return func(round int) float64 {
		n := int64(*writesPerRun)
		plan := hammer.Plan{URLs: []string{server.URL}, APIKey: apptest.APIKey, Concurrency: 256, Requests: n, Timeout: apptest.Patience}
		// No server may leave its work on the rankings to the run of the next.
		defer awaitRankings(b, db)
		return float64(n) / timed(func() {
			stats, err := hammer.Drive(b.Context(), plan, spread{posts: posts, offset: int64(round) * n})
			require.NoError(b, err)
			require.Zero(b, stats.Failed(), stats.Causes)
			require.Eventually(b, func() bool { return !withFeed || followed.Load() == int64(round+1)*n }, apptest.Patience, time.Millisecond)
		})
	}
}

// awaitRankings is apptest.AwaitRankings for a baseline of any format. Format 1 has no rankings.
func awaitRankings(b *testing.B, db *sqlx.DB) {
	var has struct{ Current, Second bool }
	require.NoError(b, db.Get(&has, `
		SELECT to_regclass('likelock.ranking_queue') IS NOT NULL AS current, to_regclass('likelock.score_queue') IS NOT NULL AS second`))
	if has.Current {
		apptest.AwaitRankings(b, db, time.Hour)
	}
	if has.Second {
		require.Eventually(b, func() (done bool) {
			return db.Get(&done, `
				WITH hurry AS (UPDATE likelock.score_turn SET due_at = now())
				SELECT kind IS NULL AND NOT EXISTS (SELECT FROM likelock.score_queue) FROM likelock.score_rebuild`) == nil && done
		}, time.Hour, 20*time.Millisecond)
	}
}

// follow turns the feed on, and counts the changes that a reader gets.
func follow(b *testing.B, server *apptest.Server) *atomic.Int64 {
	server.Do(http.MethodPut, "/api/v1/changes", `{"retention":"1h"}`).Expect(http.StatusNoContent)
	ctx, stop := context.WithCancel(b.Context())
	b.Cleanup(stop)
	var followed atomic.Int64
	go func() {
		for cursor := ""; ; {
			reply := server.DoContext(ctx, http.MethodGet, "/api/v1/changes?limit=1000&wait=20s&after="+cursor, nil)
			if reply.Status != http.StatusOK || reply.Err != nil {
				return
			}
			// An application would decode the page on a machine of its own.
			items, next, _ := strings.Cut(string(reply.Body), `"next_cursor":"`)
			cursor, _, _ = strings.Cut(next, `"`)
			followed.Add(int64(strings.Count(items, `"reaction_added"`)))
		}
	}()
	return &followed
}
