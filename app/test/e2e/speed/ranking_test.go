//go:build slow

package speed_test

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/hammer"
)

var rankedTargets = flag.Int("targets", million, "how many boards BenchmarkRankings ranks, with ten likes each on average")

// BenchmarkRankings times rankings on a tenth of the data and on all of it. The
// likes are stored by SQL, and the server works out their buckets.
func BenchmarkRankings(b *testing.B) {
	for b.Loop() {
		small, large := rankingP99(b, *rankedTargets/10), rankingP99(b, *rankedTargets)
		b.ReportMetric(hammer.Millis(small), "ms/p99-of-a-tenth")
		b.ReportMetric(hammer.Millis(large), "ms/p99")
	}
}

func rankingP99(b *testing.B, boards int) time.Duration {
	stores := newStores(b)
	server, db := apptest.Serve(b, stores), stores.DB(b)
	defer server.Stop()
	// A board has 1 to 19 likes, from the 40 hours after it was posted. Half are tagged common, 1 in 50 some, and 1 in 5,000 rare.
	apptest.Fill(db, fmt.Sprintf(`
		SELECT lpad(n::text, 7, '0') AS id, lpad(n::text, 7, '0') || chr(96 + i) AS member_id,
			now() - make_interval(secs => n * (90 * 86400.0 / %[1]d) + (1 + n %% 19 - i) * 7500) AS reacted_at,
			CASE WHEN n %% 2 = 1 THEN '{}' WHEN n %% 5000 = 0 THEN '{rare}' WHEN n %% 50 = 0 THEN '{some}' ELSE '{common}' END AS tags
		FROM generate_series(0, %[1]d - 1) n, generate_series(1, 1 + n %% 19) i`, boards))
	db.MustExec(`ANALYZE`)
	apptest.RebuildRankings(db)
	b.Logf("%d boards: their buckets took %.0f s without pauses", boards, timed(func() { apptest.AwaitRankings(b, db, time.Hour) }))
	db.MustExec(`ANALYZE`)

	var all []time.Duration
	for _, tag := range []string{"", "common", "some", "rare"} {
		var took []time.Duration
		for i := range 250 {
			window := []string{"1h", "24h", "7d", "30d", "all"}[i%5]
			began := time.Now()
			ranked := apptest.ReadAll[any](server.Client, "/api/v1/rankings/targets?window="+window+"&tag="+tag)
			took = append(took, time.Since(began))
			require.True(b, len(ranked) >= min(10, boards/5000) || window != "all", "%d targets with the tag %q", len(ranked), tag)
		}
		slices.Sort(took)
		b.Logf("  tag %q: median %s, slowest %s", tag, took[len(took)/2], took[len(took)-1])
		all = append(all, took...)
	}
	return slices.Sorted(slices.Values(all))[len(all)*99/100]
}

// BenchmarkBytesOfADay imports a million likes, dated over one day, to 10,000 boards, and reports what each table has grown by.
func BenchmarkBytesOfADay(b *testing.B) {
	for b.Loop() {
		stores := newStores(b)
		server, db := apptest.Serve(b, stores), stores.DB(b)
		server.Do(http.MethodPut, "/api/v1/changes", `{"retention":"7d"}`).Expect(http.StatusNoContent)
		apptest.Fill(db, `SELECT generate_series(0, 9999) AS id`)
		table, began := []byte("board_id,member_id,liked_at\n"), time.Now().Add(-24*time.Hour)
		for n := range million {
			table = fmt.Appendf(table, "%d,%d,%s\n", n*7919%10_000, million+n, began.Add(time.Duration(n)*86*time.Millisecond).Format(time.RFC3339))
		}
		binary := apptest.Build(b)
		binary.Env, binary.Stdin = stores.Env(), bytes.NewReader(table)
		imported := binary.Start(b, "import", "board-likes", "-")
		require.Eventually(b, func() bool { return imported.Stdout() != "" }, 10*time.Minute, time.Second)
		require.Zero(b, imported.Wait().Status)
		apptest.AwaitRankings(b, db, time.Hour)
		var likes int
		require.NoError(b, db.Get(&likes, `SELECT sum(total) FROM likelock.rankings`))
		require.Equal(b, million, likes)
		for _, table := range []string{"stored_reactions", "changes", "ranking_buckets", "rankings"} {
			var size float64
			db.MustExec(`VACUUM FULL likelock.` + table)
			require.NoError(b, db.Get(&size, `SELECT pg_total_relation_size('likelock.`+table+`')`))
			b.ReportMetric(size/million, "MB/"+table)
		}
	}
}
