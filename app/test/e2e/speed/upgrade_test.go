//go:build slow

package speed_test

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var storedLikes = flag.Int("likes", 10*million, "how many likes BenchmarkUpgrade stores, ten to a board")

// BenchmarkUpgrade times likelock migrate on a large database of the last release, beside the time that it took to
// load and index those rows in bulk. It also compares the disk that it used with the dry run's estimate.
func BenchmarkUpgrade(b *testing.B) {
	require.GreaterOrEqual(b, *storedLikes, 10, "-likes")
	release := apptest.BuildRelease(b)
	apptest.Build(b) // The build is not part of the time.
	var load, upgrade time.Duration
	for b.Loop() {
		stores := newStores(b)
		db := stores.DB(b)
		release.Env = stores.Env()
		require.Zero(b, release.Start(b, "migrate").Wait().Status)
		began := time.Now()
		fillWithLikes(db, *storedLikes)
		load += time.Since(began)
		db.MustExec(`CHECKPOINT`)
		estimate := estimatedMegabytes(b, stores)

		began = time.Now()
		result := stores.Command(b, "migrate")
		upgrade += time.Since(began)
		require.Zero(b, result.Status, result.Stderr)
		b.Log(result.Stderr)

		// The largest index stands for the sort that built it.
		var used float64
		require.NoError(b, db.Get(&used, `
			SELECT (sum(pg_table_size(oid)) + max(pg_table_size(oid)) FILTER (WHERE relkind = 'i')) / 1e6
			FROM pg_class WHERE relnamespace = 'likelock'::regnamespace`))
		b.ReportMetric(used, "MB-used")
		b.ReportMetric(estimate, "MB-estimated")

		server := apptest.Serve(b, stores)
		require.Equal(b, 11, server.Like(apptest.Board("1000000"), "ann").LikeCount)
		require.Zero(b, server.Stop().Status)
	}
	b.ReportMetric(upgrade.Seconds()/float64(b.N), "s/upgrade")
	b.ReportMetric(100*upgrade.Seconds()/load.Seconds(), "%load")
}

func estimatedMegabytes(b *testing.B, stores apptest.Stores) float64 {
	plan := stores.Command(b, "migrate", "--dry-run").Stdout
	match := regexp.MustCompile(`(\d+) MB`).FindStringSubmatch(plan)
	require.NotNil(b, match, plan)
	megabytes, err := strconv.ParseFloat(match[1], 64)
	require.NoError(b, err)
	return megabytes
}

// fillWithLikes stores likes as they come on a site, in the order of neither boards nor members, so that the upgrade
// has to sort them. Every board is ranked, and one in ten has had its likes in the last month. The likes' indexes
// are built afterwards, since filling them would take many minutes.
func fillWithLikes(db *sqlx.DB, likes int) {
	db.MustExec(fmt.Sprintf(`
		SET LOCAL maintenance_work_mem = '256MB';
		INSERT INTO likelock.boards (id, like_count) SELECT 1000000 + n, 10 FROM generate_series(0, %[1]d - 1) AS n;
		INSERT INTO likelock.scores
		SELECT 0, 0, 0, 10 * (id LIKE '%%0')::int, 10, 'board', id, 'like' FROM likelock.boards;
		INSERT INTO likelock.score_buckets
		SELECT date_trunc('day', now() - interval '20 days', 'UTC'), 10, 2, kind, id, name FROM likelock.scores WHERE last_month > 0;
		UPDATE likelock.score_rebuild SET kind = NULL;

		DO $$
		DECLARE
			indexes text[] := ARRAY(
				SELECT indexdef FROM pg_indexes WHERE tablename = 'board_likes' AND indexname <> 'board_likes_pkey');
		BEGIN
			DROP INDEX likelock.board_likes_by_time, likelock.board_likes_by_member;
			ALTER TABLE likelock.board_likes DROP CONSTRAINT board_likes_pkey;
			INSERT INTO likelock.board_likes
			SELECT 1000000 + board, 1000000 + (hashint8(board) & 65535) * 10 + n / %[1]d, now() - interval '1 year' + n * interval '1 s'
			FROM (SELECT generate_series(0, %[1]d::bigint * 10 - 1)) AS likes(n), mod(n * 1000000007, %[1]d) AS board;
			ALTER TABLE likelock.board_likes ADD PRIMARY KEY (member_id, board_id);
			EXECUTE array_to_string(indexes, ';');
		END $$;
		ANALYZE`, likes/10))
}
