//go:build slow

// Package speed_test measures the work around the like route, each part against
// a baseline in the same run. docs/benchmarks.md has the command and the figures.
package speed_test

import (
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/hammer"
)

func TestMain(m *testing.M) { os.Exit(apptest.Run(m)) }

const million = 1_000_000

// newStores has fsync on, unlike the tests' shared database.
func newStores(b *testing.B) apptest.Stores {
	return apptest.Stores{DatabaseURL: stacktest.Postgres(b).URL(), RedisURL: stacktest.Redis(b).URL()}
}

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// newMembers puts a like or a reaction at one path, each time as another member.
type newMembers struct{ path string }

func (s newMembers) Request(n int64) hammer.Request {
	return hammer.Request{Method: http.MethodPut, Path: s.path, Member: strconv.FormatUint(uint64(n)*0x9e3779b97f4a7c15, 16)}
}

func (newMembers) Reply(int64, int, []byte) {}

// likeRate gives the likes a second that a board takes over 256 connections.
func likeRate(b *testing.B, server *apptest.Server, board apptest.Target) float64 {
	plan := hammer.Plan{URLs: []string{server.URL}, APIKey: apptest.APIKey, Concurrency: 256, Duration: 2 * time.Second, Timeout: apptest.Patience}
	stats, err := hammer.Drive(b.Context(), plan, newMembers{"/boards/" + board.ID + "/like"})
	require.NoError(b, err)
	require.Zero(b, stats.Failed())
	require.EqualValues(b, stats.OK, server.Read(board).LikeCount)
	return stats.PerSecond()
}
