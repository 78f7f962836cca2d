//go:build slow

package bench

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/tools/bench/strategy"
)

func TestMain(m *testing.M) {
	strategy.ServeIfAsked()
	// The servers inherit this. Under the race detector each would sleep a second at its exit.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	os.Exit(m.Run())
}

func TestAShortRaceStoresWhatItAcknowledged(t *testing.T) {
	t.Parallel()
	profiles := t.TempDir()
	report, err := Run(t.Context(), Options{
		Strategies: []string{strategy.Likelock, strategy.Buffered}, Workloads: []string{hot}, Servers: []int{1},
		Rounds: 1, Duration: 300 * time.Millisecond, HotPool: 2, SpreadPool: 2, CPUProfile: profiles,
	}, io.Discard)
	require.NoError(t, err)
	require.NoError(t, report.Err())
	require.Len(t, report.Results, 2)
	for _, result := range report.Results {
		sample := result.Rounds[0]
		assert.Positive(t, sample.Stored, result.Strategy)
		assert.Equal(t, sample.Sent-sample.Failed, sample.Stored, result.Strategy)
		assert.Greater(t, sample.PeakRSS, 5.0, result.Strategy)
		assert.FileExists(t, filepath.Join(profiles, result.Strategy+"-hot-1.pprof"))
	}
}

func TestADelayReachesEveryServersRoundTrips(t *testing.T) {
	t.Parallel()
	report, err := Run(t.Context(), Options{
		Strategies: []string{strategy.RowLock}, Workloads: []string{lone}, Servers: []int{3},
		Delay: 8 * time.Millisecond, Rounds: 1, Duration: 500 * time.Millisecond,
	}, io.Discard)
	require.NoError(t, err)
	sample := report.find(strategy.RowLock, lone, 3).Rounds[0]
	assert.True(t, sample.Exact)
	assert.GreaterOrEqual(t, sample.P50, 8.0)
	assert.Contains(t, report.Markdown(), "stores 8 ms away")
}

func TestPagesAndVotesAreRightOnAFullTableToo(t *testing.T) {
	t.Parallel()
	report, err := Run(t.Context(), Options{
		Strategies: []string{strategy.RowLock, strategy.Filled}, Workloads: []string{votes, pages, front}, Servers: []int{1},
		Rounds: 2, Duration: 200 * time.Millisecond, SpreadPool: 2, Stored: filledTargets,
	}, io.Discard)
	require.NoError(t, err)
	require.Len(t, report.Results, 5)
	for _, result := range report.Results {
		assert.Equal(t, exact, result.outcome(), "%s, %s", result.Strategy, result.Workload)
		assert.Positive(t, result.total().Sent)
		assert.Equal(t, runtime.GOOS == "linux", result.spread(postgresCPU).Min > 0 && result.spread(serverCPU).Min > 0)
	}
	assert.Positive(t, report.find(strategy.Filled, votes, 1).total().Stored)
}
