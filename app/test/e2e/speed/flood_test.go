//go:build slow

package speed_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/floodtest"
	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	memoryCap   = 512_000_000
	floodBoards = 100_000
	floodWaves  = 3
	wavePause   = 5 * time.Second
)

// BenchmarkFloods measures 200 likes a second on a server with 1,024 files and
// 512 MB. Meanwhile streams follow 100,000 boards, and floods of headers, idle
// connections, lists and probes arrive in waves. It needs Linux.
func BenchmarkFloods(b *testing.B) {
	stores := newStores(b)
	// RLIMIT_DATA counts writable memory even if it is not resident, so it is the
	// stricter cap. Each thread's whole stack counts too, hence the smaller stacks.
	binary := floodtest.WithLimit(b, floodtest.WithLimit(b, apptest.Build(b), 'd', memoryCap/1024), 's', 1024)
	server := floodtest.WithFileLimit(b, binary, 1024).Serve(b, stores, "--jwt-secret="+apptest.JWTSecret, "--rate-limit=6000/1m")
	db := stores.DB(b)
	apptest.Fill(db, fmt.Sprintf(`
		SELECT lpad(n::text, 100, '0') AS id, 'lister' AS member_id, now() - random() * interval '1 year' AS reacted_at
		FROM generate_series(0, %d - 1) n`, floodBoards))
	db.MustExec(`ANALYZE`)
	followEveryBoard(b, server)
	time.Sleep(3 * time.Second) // A new stream's targets are all read once more.
	before, quiet := cpuSeconds(b, server), 4*time.Second
	time.Sleep(quiet)
	quietCPU := (cpuSeconds(b, server) - before) / quiet.Seconds()

	var p99 time.Duration
	var failed int64
	for round := 0; b.Loop(); round++ {
		board := server.Create(apptest.Board("liked" + strconv.Itoa(round)))
		var floods sync.WaitGroup
		floods.Go(func() { flood(b, server) })
		plan := hammer.Plan{
			URLs: []string{server.URL}, APIKey: apptest.APIKey,
			Concurrency: 16, Rate: 200, Duration: floodWaves * wavePause, Timeout: 10 * time.Second,
		}
		stats, err := hammer.Drive(b.Context(), plan, newMembers{"/boards/" + board.ID + "/like"})
		floods.Wait()
		require.NoError(b, err)
		select {
		case <-server.Done():
			b.Fatal("the server died")
		default:
		}
		// At its limit of connections the server closes idle ones, and a like may be
		// on its way on one. The p99 means something only while under 1% fail.
		missed := stats.Failed() + stats.Behind
		require.Less(b, 100*missed, stats.Sent, "likes that failed or were not sent: %v", stats.Causes)
		require.GreaterOrEqual(b, int64(server.Read(board).LikeCount), stats.OK)
		failed += missed
		p99 = max(p99, stats.Percentile(99))
	}
	peak := floodtest.PeakMemory(b, server) << 20
	require.Less(b, peak, memoryCap)
	b.ReportMetric(1000*p99.Seconds(), "ms/like-p99")
	b.ReportMetric(float64(failed), "failed-likes")
	b.ReportMetric(float64(peak)/1e6, "MB/peak")
	b.ReportMetric(100*quietCPU, "%core/quiet")
}

// followEveryBoard has fifty tokens take all the streams that they can get. The API key follows the other boards.
func followEveryBoard(b *testing.B, server *apptest.Server) {
	var readers sync.WaitGroup
	b.Cleanup(readers.Wait)
	follow := func(c apptest.Client, path string) int {
		stream, err := c.Open(b.Context(), "GET", path, nil)
		require.NoError(b, err)
		readers.Go(func() {
			defer stream.Body.Close()
			_, _ = io.Copy(io.Discard, stream.Body) // It ends with the benchmark.
		})
		return stream.StatusCode
	}
	var refused []string
	for stream := range floodBoards / 200 {
		path := []byte("/api/v1/events?")
		for i := range 200 {
			path = fmt.Appendf(path, "&board=%0100d", stream*200+i)
		}
		if follow(server.Bearer(apptest.Token(b, strconv.Itoa(stream/10), time.Hour)), string(path)) != http.StatusOK {
			refused = append(refused, string(path))
		}
	}
	for _, path := range refused {
		require.Equal(b, http.StatusOK, follow(server.Client, path))
	}
}

// flood sends each wave's floods at the same time. The server may refuse any part of them.
func flood(b *testing.B, server *apptest.Server) {
	ctx, cancel := context.WithTimeout(b.Context(), (floodWaves+1)*wavePause)
	defer cancel()
	var floods sync.WaitGroup
	get := func(c apptest.Client, path string) {
		statuses := apptest.Concurrently(500, 500, func(int) int { return c.DoContext(ctx, "GET", path, nil).Status })
		assert.Contains(b, statuses, http.StatusOK, path)
	}
	lister := server.Bearer(apptest.Token(b, "lister", time.Hour))
	for range floodWaves {
		floods.Go(func() { floodtest.Hold(b, server, 200, floodtest.TinyHeaders(33_000)) })
		floods.Go(func() { floodtest.Hold(b, server, 200, floodtest.LongHeader(250<<10)) })
		floods.Go(func() { floodtest.Hold(b, server, 1100, "") })
		floods.Go(func() { get(lister, "/api/v1/members/lister/likes") })
		floods.Go(func() { get(server.Anonymous(), "/readyz") })
		time.Sleep(wavePause)
	}
	floods.Wait()
}

// cpuSeconds is the processor time that the server has used.
func cpuSeconds(b *testing.B, server *apptest.Server) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.PID()))
	require.NoError(b, err)
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	require.NoError(b, err)
	return (user + system) / 100 // Linux reports hundredths of a second.
}
