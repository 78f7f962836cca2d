//go:build slow

package speed_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/tools/bench/strategy"
)

// BenchmarkImport loads 1,000,000 likes of 10,000 boards, in no order, by import and by COPY into a plain table.
func BenchmarkImport(b *testing.B) {
	// PostgreSQL reads the file itself, as another user if the test is root.
	dir, err := os.MkdirTemp("", "likelock-import-")
	require.NoError(b, err)
	defer os.RemoveAll(dir)
	file, table, random := filepath.Join(dir, "likes.csv"), []byte("board_id,member_id,liked_at\n"), rand.New(rand.NewPCG(1, 1))
	for i := range million {
		table = fmt.Appendf(table, "%d,%d,%s\n", random.IntN(10_000), i*7919%million, time.Unix(1_700_000_000+int64(i), 0).UTC().Format(time.DateTime))
	}
	require.NoError(b, os.Chmod(dir, 0o755))
	require.NoError(b, os.WriteFile(file, table, 0o644))

	stores, binary := newStores(b), apptest.Build(b)
	binary.Env = stores.Env()
	require.Zero(b, stores.Command(b, "migrate").Status)
	db := stores.DB(b)
	db.MustExec(strategy.Tables)
	fill := func(likes string, work func()) float64 {
		db.MustExec(`
			TRUNCATE rival.board_likes, likelock.stored_reactions, likelock.stored_targets, likelock.ranking_queue`)
		db.MustExec(`CHECKPOINT`)
		took := timed(work)
		var rows int
		require.NoError(b, db.Get(&rows, `SELECT count(*) FROM `+likes))
		require.Equal(b, million, rows)
		return took
	}
	var copies, imports []float64
	var peak float64
	for b.Loop() {
		copies = append(copies, fill("rival.board_likes", func() { db.MustExec(`COPY rival.board_likes FROM '` + file + `' CSV HEADER`) }))
		imports = append(imports, fill("likelock.board_likes", func() {
			peak = max(peak, peakMegabytes(binary.Start(b, "import", "board-likes", file)))
		}))
	}
	b.ReportMetric(median(copies), "s/copy")
	b.ReportMetric(median(imports), "s/import")
	b.ReportMetric(median(imports)/median(copies), "×copy")
	b.ReportMetric(peak, "MB")
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMegabytes follows a process to its end. It needs Linux, and is 0 elsewhere.
func peakMegabytes(p *apptest.Process) (peak float64) {
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
		if found := highWater.FindSubmatch(status); found != nil {
			kilobytes, _ := strconv.ParseFloat(string(found[1]), 64)
			peak = kilobytes * 1024 / 1e6
		}
		select {
		case <-p.Done():
			return peak
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// BenchmarkLargeLoad has buffered mode load a board with 1,000,000 likes. It
// reports Redis's slowest command, and the slowest like of another board meanwhile.
func BenchmarkLargeLoad(b *testing.B) {
	stores := newStores(b)
	server, redis := apptest.Serve(b, stores, "--like-mode=buffered", "--lock-wait=1m"), stores.Redis(b)
	big, other := server.Create(apptest.Board("big")), server.Create(apptest.Board("other"))
	db := stores.DB(b)
	apptest.Fill(db, fmt.Sprintf(`SELECT 'big' AS id, 'member-' || n AS member_id FROM generate_series(1, %d) n`, million))
	db.MustExec(`ANALYZE`)
	require.NoError(b, redis.ConfigSet(b.Context(), "slowlog-log-slower-than", "1000").Err())
	require.NoError(b, redis.ConfigSet(b.Context(), "slowlog-max-len", "100000").Err())

	var loads []float64
	var slowestLike, slowestCommand float64
	for b.Loop() {
		require.NoError(b, redis.FlushAll(b.Context()).Err())
		require.NoError(b, redis.SlowLogReset(b.Context()).Err())
		server.Like(other, "ann")
		loaded := make(chan float64, 1)
		go func() { loaded <- timed(func() { server.Like(big, "member-1") }) }()
		for len(loaded) == 0 {
			slowestLike = max(slowestLike, timed(func() { server.Toggle(other, "bob") }))
			time.Sleep(5 * time.Millisecond)
		}
		loads = append(loads, <-loaded)
		require.Equal(b, apptest.LikeState{Liked: true, LikeCount: million}, server.Like(big, "member-2"))
		for _, command := range redis.SlowLogGet(b.Context(), -1).Val() {
			slowestCommand = max(slowestCommand, command.Duration.Seconds())
		}
	}
	b.ReportMetric(median(loads), "s/load")
	b.ReportMetric(1000*slowestCommand, "ms/slowest-command")
	b.ReportMetric(1000*slowestLike, "ms/slowest-other-like")
}
