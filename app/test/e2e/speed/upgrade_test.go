package speed_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

var storedLikes = flag.Int("likes", 10*million, "how many likes BenchmarkUpgrade stores, ten to a board")

// BenchmarkUpgrade times likelock migrate on a large database of the last release,
// beside the time that it took to load those rows.
func BenchmarkUpgrade(b *testing.B) {
	require.GreaterOrEqual(b, *storedLikes, 10, "-likes")
	release := apptest.BuildRelease(b)
	apptest.Build(b) // The build is not part of the time.
	var load, upgrade time.Duration
	for b.Loop() {
		stores := newStores(b)
		release.Env = stores.Env()
		require.Zero(b, release.Start(b, "migrate").Wait().Status)
		began := time.Now()
		fillWithLikes(stores.DB(b), *storedLikes)
		load += time.Since(began)

		began = time.Now()
		require.Zero(b, stores.Command(b, "migrate").Status)
		upgrade += time.Since(began)

		server := apptest.Serve(b, stores)
		require.Equal(b, 11, server.Like(apptest.Board("0000000000"), "ann").LikeCount)
		require.Zero(b, server.Stop().Status)
	}
	b.ReportMetric(upgrade.Seconds()/float64(b.N), "s/upgrade")
	b.ReportMetric(100*upgrade.Seconds()/load.Seconds(), "%load")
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
