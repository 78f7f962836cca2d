//go:build slow

package speed_test

import (
	"context"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// BenchmarkCounts reads 100 boards at once and one alone, turn about, as a member who likes half of them.
func BenchmarkCounts(b *testing.B) {
	for _, mode := range []string{"durable", "buffered"} {
		b.Run(mode, func(b *testing.B) {
			server, query := apptest.Serve(b, newStores(b), "--like-mode="+mode, "--view-mode="+mode), "/api/v1/counts?"
			for i := range 100 {
				board := server.Create(apptest.Board(strconv.Itoa(i)))
				server.Like(board, []string{"ann", "bob"}[i%2])
				query += "&board=" + board.ID
			}
			ann := server.As("ann")
			var one, hundred []float64
			for b.Loop() {
				for range 500 {
					one = append(one, timed(func() { ann.Get("/api/v1/boards/1").Expect(200) }))
					hundred = append(hundred, timed(func() { ann.Get(query).Expect(200) }))
				}
			}
			b.ReportMetric(1000*median(one), "ms/one")
			b.ReportMetric(1000*median(hundred), "ms/hundred")
			b.ReportMetric(median(hundred)/median(one), "×one")
		})
	}
}

// BenchmarkStreams hammers a post on a plain server, and on one with metrics on and 1,000 streams of that post.
func BenchmarkStreams(b *testing.B) {
	stores := newStores(b)
	plain, watched := apptest.Serve(b, stores), apptest.Serve(b, stores, "--metrics-listen="+stacktest.Port(b).Addr())
	var shares []float64
	for round := 0; b.Loop(); round++ {
		without := likeRate(b, plain, plain.Create(apptest.Board("plain"+strconv.Itoa(round))))

		board := plain.Create(apptest.Board("watched" + strconv.Itoa(round)))
		ctx, hangUp := context.WithCancel(b.Context())
		var readers sync.WaitGroup
		var received atomic.Int64
		for range 1000 {
			stream, err := watched.Open(ctx, "GET", "/api/v1/events?board="+board.ID, nil)
			require.NoError(b, err)
			readers.Go(func() {
				defer stream.Body.Close()
				n, _ := io.Copy(io.Discard, stream.Body) // It ends with the hang-up.
				received.Add(n)
			})
		}
		shares = append(shares, likeRate(b, watched, board)/without)
		hangUp()
		readers.Wait()
		assert.Greater(b, received.Load(), int64(1000*4*60), "bytes: at least four events for each stream")
	}
	b.ReportMetric(100*median(shares), "%speed")
}
