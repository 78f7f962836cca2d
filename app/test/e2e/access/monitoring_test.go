package access_test

import (
	"fmt"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// scraper reads a server's metrics.
type scraper struct {
	apptest.Client
	t *testing.T
}

func monitored(t *testing.T, stores apptest.Stores, flags ...string) (*apptest.Server, scraper) {
	t.Helper()
	addr := stacktest.Port(t).Addr()
	return apptest.Serve(t, stores, append(flags, "--metrics-listen", addr)...), scraper{apptest.NewClient(t, "http://"+addr).Anonymous(), t}
}

func (s scraper) text() string { return string(s.Get("/metrics").Expect(200).Body) }

// await waits until a series is from least to most: a request is counted just after its reply.
func (s scraper) await(series string, least, most float64) {
	s.t.Helper()
	assert.EventuallyWithT(s.t, func(c *assert.CollectT) {
		_, rest, _ := strings.Cut(s.text(), "\n"+series+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(c, err, series)
		assert.True(c, least <= value && value <= most, "%s is %v", series, value)
	}, apptest.Patience, poll)
}

func TestMetricsCountWhatHappenedAndHoldNoIDs(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, metrics := monitored(t, stores)
	board := server.Create(apptest.Board("private-board"))
	apptest.Concurrently(30, 10, func(i int) apptest.LikeState { return server.Like(board, fmt.Sprint("private-member", i)) })
	server.Get(apptest.Board("private-unknown").Path("")).Expect(404)
	server.Do("private-method", "/private-path", nil).Expect(404)
	server.Get("/metrics").Problem(404, "not_found")

	const like = `method="PUT",route="/api/v1/boards/:id/like"`
	for series, want := range map[string]float64{
		`likelock_requests_total{` + like + `,status="200"}`:                30,
		`likelock_request_duration_seconds_count{` + like + `}`:             30,
		`likelock_requests_total{method="other",route="none",status="404"}`: 2,
		`likelock_errors_total{code="board_not_found"}`:                     1,
		`likelock_errors_total{code="internal"}`:                            0,
		`likelock_lock_wait_seconds_count{result="acquired"}`:               30,
		`likelock_lock_hold_seconds_count`:                                  30,
		`likelock_batch_size_sum`:                                           30,
	} {
		metrics.await(series, want, want)
	}
	text := metrics.text()
	assert.NotContains(t, text, "private-")
	assert.Contains(t, text, "\ngo_goroutines ")
	assert.Contains(t, text, "\nprocess_cpu_seconds_total ")
}

func TestMetricsShowThePoolsTheStreamsAndTheVersion(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, metrics := monitored(t, stores)
	version := strings.TrimSpace(strings.TrimPrefix(apptest.Command(t, "version").Stdout, "likelock "))
	metrics.await(`likelock_build_info{version="`+version+`"}`, 1, 1)

	board := server.Create(apptest.Board("1"))
	server.Like(board, "ann")
	metrics.await(`likelock_redis_connections{state="idle"}`, 1, 1000)
	stream, err := server.Open(t.Context(), "GET", "/api/v1/events?board=1", nil)
	require.NoError(t, err)
	metrics.await("likelock_event_streams", 1, 1)
	require.NoError(t, stream.Body.Close())
	metrics.await("likelock_event_streams", 0, 0)

	// More callers than the pool has connections ask for lists that a lock holds up.
	holder := stores.DB(t).MustBegin()
	holder.MustExec(`LOCK likelock.stored_reactions`)
	var lists sync.WaitGroup
	for i := range 4 {
		lists.Go(func() { server.As(fmt.Sprint(i)).Get(fmt.Sprintf("/api/v1/members/%d/likes", i)) })
	}
	metrics.await(`likelock_postgres_max_connections{pool="lists"}`, 3, 3)
	metrics.await(`likelock_postgres_connections{pool="lists",state="in_use"}`, 3, 3)
	require.NoError(t, holder.Rollback())
	lists.Wait()
	metrics.await(`likelock_postgres_connections{pool="lists",state="in_use"}`, 0, 0)
}

func TestMetricsShowALockTimeout(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, metrics := monitored(t, stores, "--lock-wait=100ms")
	board := server.Create(apptest.Board("1"))
	require.NoError(t, stores.Redis(t).Set(t.Context(), "likelock:lock:{board:1}", "another program", apptest.Patience).Err())
	server.As("ann").Do("PUT", board.Path("/like"), nil).Problem(503, "lock_timeout")

	metrics.await(`likelock_errors_total{code="lock_timeout"}`, 1, 1)
	metrics.await(`likelock_lock_wait_seconds_sum{result="timeout"}`, 0.09, 60)
}

func TestMetricsCountEachWriteOfABatch(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server, metrics := monitored(t, stores, "--lock-wait=100ms")
	held, free := server.Create(apptest.Board("1")), server.Create(apptest.Board("2"))
	require.NoError(t, stores.Redis(t).Set(t.Context(), "likelock:lock:{board:1}", "another program", apptest.Patience).Err())
	server.As("ann").Do("POST", "/api/v1/batch",
		`{"writes":[{"action":"react","target":"board:1"},{"action":"unreact","target":"private_kind:5"}]}`).Expect(200)
	server.As("ann").Do("POST", held.Path("/like/toggle"), nil).Problem(503, "lock_timeout")
	metrics.await(`likelock_errors_total{code="lock_timeout"}`, 2, 2)

	// On a busy machine, a free target can time out too.
	for _, send := range []func() bool{
		func() bool { return server.Do("POST", free.Path("/views"), nil).Status == 200 },
		func() bool {
			reply := server.Do("POST", "/api/v1/batch", `{"writes":[{"action":"view","target":"board:2"}]}`)
			return strings.Contains(string(reply.Body), `"status":200`)
		},
	} {
		require.Eventually(t, send, apptest.Patience, poll)
	}
	for series, want := range map[string]float64{
		`likelock_errors_total{code="kind_not_found"}`:                  1,
		`likelock_writes_total{action="react",code="lock_timeout"}`:     1,
		`likelock_writes_total{action="toggle",code="lock_timeout"}`:    1,
		`likelock_writes_total{action="unreact",code="kind_not_found"}`: 1,
		`likelock_writes_total{action="view",code="ok"}`:                2,
	} {
		metrics.await(series, want, want)
	}
	assert.NotContains(t, metrics.text(), "private_")
	assert.NotContains(t, metrics.text(), `route=""`, "a write of a batch is no request")
}

func TestAnOutageOfRedisShowsInMetricsAndLogs(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	server, metrics := monitored(t, stores, "--like-mode=buffered", "--flush-interval=50ms")
	board := server.Create(apptest.Board("1"))
	metrics.await("likelock_redis_up", 1, 1)

	redis.Kill()
	metrics.await("likelock_redis_up", 0, 0)
	metrics.await("likelock_flush_age_seconds", 1, 120)
	reply := server.As("ann").Do("PUT", board.Path("/like"), nil)
	reply.Problem(503, "store_unavailable")
	server.Await(`level=ERROR msg="request failed" request_id=` + reply.Header.Get("X-Request-ID") + ` `)

	require.NoError(t, redis.Start(t.Context()))
	metrics.await("likelock_redis_up", 1, 1)
	metrics.await("likelock_flush_age_seconds", 0, 0.9)
}

func TestABusyMetricsPortStopsTheStart(t *testing.T) {
	t.Parallel()
	busy := httptest.NewServer(nil)
	defer busy.Close()
	result := apptest.NewStores(t).Command(t, "serve", "--listen=127.0.0.1:0", "--api-key=k", "--metrics-listen", busy.Listener.Addr().String())
	assert.Equal(t, 1, result.Status)
	assert.Regexp(t, `^likelock: --metrics-listen: .*address already in use\n$`, result.Stderr)
}

func TestEveryReplyHasARequestIDThatTheDebugLogRepeats(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--log-level=debug")
	idFor := func(given string) string {
		return server.With("X-Request-ID", given).As("private-member").Get(apptest.Board("15").Path("")).Header.Get("X-Request-ID")
	}
	made := map[string]bool{}
	for _, odd := range []string{"", "two words", `"quoted"`, "<b>", "é", strings.Repeat("x", 129)} {
		id := idFor(odd)
		assert.Regexp(t, `^[0-9a-f]{16}$`, id)
		made[id] = true
	}
	assert.Len(t, made, 6)
	assert.Equal(t, "Root=1-5f;x", idFor("Root=1-5f;x"))
	assert.Equal(t, "order-7", idFor("order-7"))

	server.Await(`level=DEBUG msg=request request_id=order-7 method=GET route=/api/v1/boards/:id target=15 status=404 code=board_not_found took=`)
	assert.NotContains(t, server.Stderr(), "private-member")
	assert.NotContains(t, server.Stderr(), apptest.APIKey)
}

func TestADeletedKindLeavesNoGoroutine(t *testing.T) {
	t.Parallel()
	server, metrics := monitored(t, apptest.NewStores(t))
	useAndDelete := func(kind string) {
		target := "/api/v1/targets/" + kind + "/1"
		server.Do("PUT", "/api/v1/kinds/"+kind, nil).Expect(201)
		server.Do("PUT", target, nil).Expect(201)
		server.As("ann").Do("PUT", target+"/reactions/like", nil).Expect(200)
		server.Do("POST", target+"/views", nil).Expect(200)
		server.Get(target).Expect(200)
		server.Do("DELETE", target, nil).Expect(204)
		server.Do("DELETE", "/api/v1/kinds/"+kind, nil).Expect(204)
	}
	useAndDelete("first")
	var before float64
	_, rest, _ := strings.Cut(metrics.text(), "\ngo_goroutines ")
	_, err := fmt.Sscan(rest, &before)
	require.NoError(t, err)

	const kinds = 20
	for i := range kinds {
		useAndDelete(fmt.Sprint("kind", i))
	}
	metrics.await("go_goroutines", 1, before+kinds/2)
}
