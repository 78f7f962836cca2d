//go:build slow

package speed_test

import (
	"flag"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/hammer"
)

var writesPerRun = flag.Int("writes", 12_000, "how many writes each run of BenchmarkReactions sends")

// BenchmarkReactions compares writes to one hot target. An iteration is a round,
// in which each sort of write has one run, and each ratio is taken within a round.
func BenchmarkReactions(b *testing.B) {
	release, current := newHotServer(b, apptest.BuildRelease(b)), newHotServer(b, apptest.Build(b))
	current.Do(http.MethodPut, "/api/v1/kinds/answer",
		`{"reactions":{"up":{"group":"vote"},"down":{"group":"vote"},"love":{}}}`).Expect(http.StatusCreated)

	round := func(n int) map[string]float64 {
		id, rates := strconv.Itoa(n), map[string]float64{}
		runs := []func(){
			func() { rates["release"] = release.like(id) },
			func() { rates["like"] = current.like(id) },
			func() { rates["reaction"] = current.react("loved-"+id, "love") },
			func() {
				// The same members vote twice, so every second vote replaces a first.
				rates["first-vote"] = current.react("voted-"+id, "up")
				rates["replacing-vote"] = current.react("voted-"+id, "down")
			},
		}
		if n%2 == 1 {
			slices.Reverse(runs)
		}
		for _, run := range runs {
			run()
		}
		return rates
	}
	round(0) // This warms up the pools and the query plans.
	var rounds []map[string]float64
	for b.Loop() {
		rounds = append(rounds, round(len(rounds)+1))
	}

	for _, pair := range [][2]string{{"reaction", "like"}, {"first-vote", "like"}, {"replacing-vote", "like"}, {"like", "release"}} {
		var ratios, measured, baseline []float64
		for _, rates := range rounds {
			ratios = append(ratios, 100*rates[pair[0]]/rates[pair[1]])
			measured, baseline = append(measured, rates[pair[0]]), append(baseline, rates[pair[1]])
		}
		b.ReportMetric(median(ratios), "%"+pair[0]+"/"+pair[1])
		b.Logf("%s against %s: %.0f%% (%.0f%% to %.0f%%), %.0f against %.0f a second",
			pair[0], pair[1], median(ratios), slices.Min(ratios), slices.Max(ratios), median(measured), median(baseline))
	}
}

// hotServer is a server with stores of its own. Its runs give writes a second.
type hotServer struct {
	*apptest.Server
	b     *testing.B
	count func(query string, args ...any) int
}

func newHotServer(b *testing.B, binary apptest.Binary) hotServer {
	stores := newStores(b)
	db := stores.DB(b)
	return hotServer{binary.Serve(b, stores), b, func(query string, args ...any) (n int) {
		require.NoError(b, db.Get(&n, query, args...))
		return n
	}}
}

func (s hotServer) put(path string) float64 {
	plan := hammer.Plan{URLs: []string{s.URL}, APIKey: apptest.APIKey, Concurrency: 256, Requests: int64(*writesPerRun), Timeout: apptest.Patience}
	stats, err := hammer.Drive(s.b.Context(), plan, newMembers{path})
	require.NoError(s.b, err)
	require.Zero(s.b, stats.Failed(), stats.Causes)
	return stats.PerSecond()
}

func (s hotServer) like(id string) float64 {
	board := s.Create(apptest.Board(id))
	rate := s.put("/boards/" + id + "/like")
	require.Equal(s.b, *writesPerRun, s.Read(board).LikeCount)
	require.Equal(s.b, *writesPerRun, s.count(`SELECT count(*) FROM likelock.board_likes WHERE board_id = $1`, id))
	return rate
}

// react checks that each member ends with this reaction, and with no other.
func (s hotServer) react(id, reaction string) float64 {
	path := "/targets/answer/" + id
	require.True(s.b, hammer.Succeeded(s.Do(http.MethodPut, "/api/v1"+path, nil).Status))
	rate := s.put(path + "/reactions/" + reaction)

	want := map[string]int{"up": 0, "down": 0, "love": 0}
	want[reaction] = *writesPerRun
	require.Equal(s.b, want, apptest.JSON[struct{ Reactions map[string]int }](s.Get("/api/v1"+path)).Reactions)
	for name, rows := range want {
		require.Equal(s.b, rows, s.count(`SELECT count(*) FROM likelock.reactions WHERE kind = 'answer' AND target_id = $1 AND reaction = $2`, id, name), name)
	}
	return rate
}
