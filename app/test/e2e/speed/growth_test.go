//go:build slow

package speed_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/release"
)

var (
	grownBoards = flag.Int("boards", 200_000, "how many boards BenchmarkGrowth stores; the other tables are in proportion")
	oldVersions = flag.Int("versions", 100_000, "how many versions of a post's row BenchmarkOldSnapshot keeps alive")
)

// BenchmarkGrowth times each job on a tenth of the data and on the whole, for this code and for bcad324.
func BenchmarkGrowth(b *testing.B) {
	require.GreaterOrEqual(b, *grownBoards, 1000, "-boards")
	first, current := apptest.BuildCommit(b, release.Format1), apptest.Build(b)
	for b.Loop() {
		var old, now [2]map[string]float64
		for i, boards := range []int{*grownBoards / 10, *grownBoards} {
			old[i], now[i] = timeJobs(b, first, current, boards)
		}
		for _, job := range []string{"page-by-likes", "page-of-a-member", "rankings", "small-delete", "large-delete"} {
			b.Logf("%-16s  this code %7.1f ms, then %7.1f ms; bcad324 %7.1f ms, then %7.1f ms",
				job, 1000*now[0][job], 1000*now[1][job], 1000*old[0][job], 1000*old[1][job])
			b.ReportMetric(now[1][job]/now[0][job], "growth/"+job)
		}
	}
}

// timeJobs fills a database of format 1, times that, and then upgrades it and times this code.
func timeJobs(b *testing.B, first, current apptest.Binary, boards int) (old, now map[string]float64) {
	stores := newStores(b)
	db := stores.DB(b)
	require.Zero(b, first.Serve(b, stores).Stop().Status)
	db.MustExec(fmt.Sprintf(`
		INSERT INTO likelock.boards SELECT lpad(n::text, 9, '0'), 1 FROM generate_series(1, %[1]d) n;
		INSERT INTO likelock.board_likes SELECT id, 'ann', now() - interval '2 years' - random() * interval '1 year' FROM likelock.boards;
		INSERT INTO likelock.boards SELECT 'large ' || n, %[1]d FROM generate_series(0, 1) n;
		INSERT INTO likelock.board_likes SELECT 'large ' || n, lpad(m::text, 9, '0') FROM generate_series(0, 1) n, generate_series(1, %[1]d) m;
		INSERT INTO likelock.boards SELECT 'small ' || n FROM generate_series(0, 9) n;
		INSERT INTO likelock.comments SELECT n, 'small ' || n / 20, 1 FROM generate_series(0, 199) n;
		INSERT INTO likelock.comment_likes SELECT id, 'bob' FROM likelock.comments;
		INSERT INTO likelock.comments VALUES ('hot', NULL, %[1]d);
		INSERT INTO likelock.comment_likes SELECT 'hot', lpad(m::text, 9, '0') FROM generate_series(1, %[1]d) m;
		INSERT INTO likelock.searches SELECT lpad(n::text, 9, '0'), 1 + 1000000 / n FROM generate_series(1, %[1]d) n;
		INSERT INTO likelock.search_buckets SELECT keyword, 60, date_trunc('hour', now()), count FROM likelock.searches`, boards))

	jobs := func(binary apptest.Binary, turn int) map[string]float64 {
		db.MustExec(`VACUUM ANALYZE`)
		require.NoError(b, stores.Redis(b).FlushAll(b.Context()).Err())
		var server *apptest.Server
		times := map[string]float64{"rankings": timed(func() {
			server = binary.Serve(b, stores)
			for _, window := range []string{"24h", "7d", "all"} {
				require.Len(b, apptest.ReadPage[any](server.Client, "/api/v1/rankings/searches?limit=50&window="+window, "").Items, 50)
			}
		})}
		defer server.Stop()
		ofFive := func(job func(n int)) float64 {
			var runs []float64
			for n := range 5 {
				runs = append(runs, timed(func() { job(n) }))
			}
			return median(runs)
		}
		for job, path := range map[string]string{"page-by-likes": "/boards?sort=likes", "page-of-a-member": "/members/ann/likes"} {
			cursor := ""
			times[job] = ofFive(func(int) {
				page := apptest.ReadPage[any](server.Client, "/api/v1"+path, cursor)
				require.Len(b, page.Items, 50)
				cursor = page.NextCursor
			})
		}
		times["small-delete"] = ofFive(func(n int) { server.Delete(apptest.Board(fmt.Sprint("small ", 5*turn+n))) })
		times["large-delete"] = timed(func() { server.Delete(apptest.Board(fmt.Sprint("large ", turn))) })
		return times
	}
	old = jobs(first, 0)

	require.Zero(b, stores.Command(b, "migrate").Status)
	upgraded := current.Serve(b, stores)
	apptest.AwaitRankings(b, db, time.Hour)
	require.Zero(b, upgraded.Stop().Status)
	return old, jobs(current, 1)
}

// BenchmarkOldSnapshot compares a post whose row has many old versions, which a snapshot keeps alive, with a
// new post. An iteration is a round, with one run of each for this code and for the last release.
func BenchmarkOldSnapshot(b *testing.B) {
	rounds := map[string]func(n int) (fresh, aged float64){}
	for name, binary := range map[string]apptest.Binary{"this-code": apptest.Build(b), "release": apptest.BuildRelease(b)} {
		stores := newStores(b)
		server, db := hotServer{Server: binary.Serve(b, stores), b: b}, stores.DB(b)
		backup := db.MustBegin()
		b.Cleanup(func() { _ = backup.Rollback() })
		backup.MustExec(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
		rounds[name] = func(n int) (fresh, aged float64) {
			young, old := server.Create(apptest.Board(fmt.Sprint("fresh", n))), server.Create(apptest.Board(fmt.Sprint("aged", n)))
			makeVersions(b, db, old.ID, *oldVersions)
			fresh, aged = server.put("/boards/"+young.ID+"/like"), server.put("/boards/"+old.ID+"/like")
			require.Equal(b, *writesPerRun, server.Read(old).LikeCount)
			return fresh, aged
		}
	}
	ratios := map[string][]float64{}
	for n := 0; b.Loop(); n++ {
		for name, round := range rounds {
			fresh, aged := round(n)
			ratios[name] = append(ratios[name], 100*aged/fresh)
			b.Logf("%s: %.0f a second, against %.0f on a new post", name, aged, fresh)
		}
	}
	for name, values := range ratios {
		b.ReportMetric(median(values), "%"+name)
	}
}

// makeVersions leaves a board's row as that many batches would.
func makeVersions(b *testing.B, db *sqlx.DB, id string, versions int) {
	var table string // The last release has a table of boards.
	require.NoError(b, db.Get(&table, `SELECT coalesce(to_regclass('likelock.stored_targets'), 'likelock.boards')`))
	db.MustExec(fmt.Sprintf(`DO $$
		DECLARE latest tid := (SELECT ctid FROM %[1]s WHERE id = '%[2]s');
		BEGIN FOR i IN 1 .. %[3]d LOOP
			SET LOCAL synchronous_commit = off; SET LOCAL enable_seqscan = off;
			UPDATE %[1]s SET view_count = i WHERE ctid = latest RETURNING ctid INTO latest;
			COMMIT;
		END LOOP; END $$`, table, id, versions))
}
