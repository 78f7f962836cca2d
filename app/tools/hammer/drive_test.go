package hammer

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// numbered sends each request's number as its member and body, and keeps the replies.
type numbered struct{ replies sync.Map }

func (*numbered) Request(n int64) Request {
	id := strconv.FormatInt(n, 10)
	return Request{Method: http.MethodPost, Path: "/x", Member: id, Body: id}
}

func (s *numbered) Reply(n int64, _ int, body []byte) { s.replies.Store(n, string(body)) }

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func drive(t *testing.T, plan Plan, script Script) *Stats {
	t.Helper()
	plan.APIKey, plan.Timeout = "key", time.Minute
	stats, err := Drive(t.Context(), plan, script)
	require.NoError(t, err)
	return stats
}

func TestRequestsArriveWholeOverTLSBehindAPrefixAndChunkedRepliesAreRead(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if len(body) == 1 {
			w.Header().Set("Connection", "close")
		}
		_, _ = io.WriteString(w, r.URL.Path+" "+r.Header.Get("Authorization")+" "+r.Header.Get("X-Member-ID"))
		_ = http.NewResponseController(w).Flush()
		_, _ = io.WriteString(w, " "+string(body))
	}))
	defer server.Close()
	plan := Plan{URLs: []string{server.URL + "/likes/"}, Concurrency: 4, Requests: 40, Timeout: time.Minute}

	_, err := Drive(t.Context(), plan, &numbered{})
	require.ErrorContains(t, err, "certificate")

	plan.tls = server.Client().Transport.(*http.Transport).TLSClientConfig
	var script numbered
	assert.Equal(t, map[int]int64{200: 40}, drive(t, plan, &script).ByStatus)
	reply, _ := script.replies.Load(int64(39))
	assert.Equal(t, "/likes/api/v1/x Bearer key 39 39", reply)
}

func TestARequestWithNoReplyIsNotSentAgain(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int64
	url := serve(t, func(http.ResponseWriter, *http.Request) {
		if arrived.Add(1)%2 == 0 {
			panic(http.ErrAbortHandler)
		}
	})
	stats := drive(t, Plan{URLs: []string{url}, Concurrency: 1, Requests: 10}, &numbered{})
	assert.Equal(t, map[int]int64{200: 5, NoReply: 5}, stats.ByStatus)
	assert.EqualValues(t, 10, arrived.Load())
	assert.EqualValues(t, 5, stats.Unknown())
}

func TestALoneClientTakesTheServersInTurn(t *testing.T) {
	t.Parallel()
	ok := func(http.ResponseWriter, *http.Request) {}
	stats := drive(t, Plan{URLs: []string{serve(t, ok), serve(t, ok)}, Concurrency: 1, Requests: 10}, &numbered{})
	assert.Equal(t, []int64{5, 5}, stats.ByServer)
}

func stallFirst(t *testing.T, stall time.Duration) string {
	t.Helper()
	var first sync.Once
	return serve(t, func(http.ResponseWriter, *http.Request) { first.Do(func() { time.Sleep(stall) }) })
}

func TestUnderARateAStallCountsAgainstEveryRequestThatFellDue(t *testing.T) {
	t.Parallel()
	// All twenty fall due in the first 20 ms, and only one is in flight during the stall.
	stats := drive(t, Plan{URLs: []string{stallFirst(t, 500*time.Millisecond)}, Concurrency: 1, Requests: 20, Rate: 1000}, &numbered{})
	assert.Greater(t, stats.Percentile(1), 450*time.Millisecond)
}

func TestUnderARateNoRequestIsSentEarly(t *testing.T) {
	t.Parallel()
	stats := drive(t, Plan{URLs: []string{stallFirst(t, 0)}, Concurrency: 8, Requests: 31, Rate: 100}, &numbered{})
	assert.GreaterOrEqual(t, stats.Elapsed, 300*time.Millisecond)
}

func TestRequestsThatARateLeftUnsentAreCounted(t *testing.T) {
	t.Parallel()
	stats := drive(t, Plan{URLs: []string{stallFirst(t, 600*time.Millisecond)}, Concurrency: 1, Duration: 500 * time.Millisecond, Rate: 100}, &numbered{})
	assert.EqualValues(t, 1, stats.OK)
	assert.Zero(t, stats.InTime)
	assert.EqualValues(t, 49, stats.Behind)
}

func TestPercentilesAreWithinHalfAPercent(t *testing.T) {
	t.Parallel()
	var stats Stats
	for ms := range 1000 {
		stats.observe(time.Duration(ms+1) * time.Millisecond)
	}
	assert.InEpsilon(t, 500*time.Millisecond, stats.Percentile(50), 0.0051)
	assert.InEpsilon(t, 990*time.Millisecond, stats.Percentile(99), 0.0051)
	assert.Equal(t, time.Second, stats.Percentile(100))
}
