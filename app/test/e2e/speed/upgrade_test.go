package speed_test

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/hammer"
)

var storedLikes = flag.Int("likes", 10*million, "how many likes BenchmarkUpgrade stores, ten to a board")

// BenchmarkUpgrade starts this code on a large database of the last release,
// whose server takes likes all the while. It reports the slowest of those likes,
// beside the slowest in the seconds before.
func BenchmarkUpgrade(b *testing.B) {
	require.GreaterOrEqual(b, *storedLikes, 10, "-likes")
	release, current := apptest.BuildRelease(b), apptest.Build(b)
	var start, before, during time.Duration
	for b.Loop() {
		stores := newStores(b)
		old, db := release.Serve(b, stores), stores.DB(b)
		fillWithLikes(db, *storedLikes)
		files := relationFiles(b, db)
		require.Contains(b, files, "board_likes")

		before = max(before, slowestLikeDuring(b, old, "before", func() { time.Sleep(2 * time.Second) }))
		var upgraded *apptest.Server
		during = max(during, slowestLikeDuring(b, old, "during", func() {
			began := time.Now()
			upgraded = current.Serve(b, stores)
			start = max(start, time.Since(began))
			time.Sleep(time.Second) // The old server plans its statements again after the migration.
		}))

		after := relationFiles(b, db)
		require.Greater(b, len(after), len(files), "nothing was migrated")
		require.Subset(b, after, files, "a table or an index was rewritten")
		require.Equal(b, 11, upgraded.Like(apptest.Board("0000000000"), "ann").LikeCount)
		require.Zero(b, old.Stop().Status)
		require.Zero(b, upgraded.Stop().Status)
	}
	b.ReportMetric(hammer.Millis(start), "ms/migrate-and-start")
	b.ReportMetric(hammer.Millis(during), "ms/slowest-like")
	b.ReportMetric(hammer.Millis(before), "ms/slowest-like-before")
}

// fillWithLikes makes rows in the order of every index, which is the quickest to load.
func fillWithLikes(db *sqlx.DB, likes int) {
	db.MustExec(fmt.Sprintf(`
		INSERT INTO likelock.boards (id, like_count) SELECT lpad(n::text, 10, '0'), 10 FROM generate_series(0, %[1]d - 1) n;
		INSERT INTO likelock.board_likes (board_id, member_id)
		SELECT lpad((n / 10)::text, 10, '0'), lpad(n::text, 10, '0') FROM generate_series(0, %[1]d * 10 - 1) n;
		ANALYZE`, likes/10))
	db.MustExec(`CHECKPOINT`)
}

// relationFiles gives the file of each table and index. A rewrite makes a new one.
func relationFiles(b *testing.B, db *sqlx.DB) map[string]int64 {
	var relations []struct {
		Name string
		File int64
	}
	require.NoError(b, db.Select(&relations, `
		SELECT relname AS name, relfilenode::bigint AS file FROM pg_class
		WHERE relnamespace = 'likelock'::regnamespace AND relkind IN ('r', 'i')`))
	files := map[string]int64{}
	for _, r := range relations {
		files[r.Name] = r.File
	}
	return files
}

// slowestLikeDuring sends a new board 500 likes a second for as long as work runs. Each
// is timed from when it was due, so none can miss a stall by waiting to be sent.
func slowestLikeDuring(b *testing.B, server *apptest.Server, id string, work func()) time.Duration {
	board := server.Create(apptest.Board(id))
	plan := hammer.Plan{URLs: []string{server.URL}, APIKey: apptest.APIKey, Concurrency: 64, Rate: 500, Duration: 10 * time.Minute, Timeout: apptest.Patience}
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var stats *hammer.Stats
	ended := make(chan error, 1)
	go func() {
		var err error
		stats, err = hammer.Drive(ctx, plan, newMembers{"/boards/" + id + "/like"})
		ended <- err
	}()
	require.Eventually(b, func() bool { return server.Read(board).LikeCount > 0 }, apptest.Patience, 10*time.Millisecond)
	work()
	stop()
	require.NoError(b, <-ended)
	require.Zero(b, stats.Failed(), stats.Causes)
	require.EqualValues(b, stats.OK, server.Read(board).LikeCount)
	return stats.Max
}
