package hammer_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

func hammerArgs(url string, flags ...string) []string {
	return append([]string{"hammer", "--url", url, "--api-key", apptest.APIKey, "--concurrency=16"}, flags...)
}

func decode(t *testing.T, result apptest.Result) (summary map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &summary), result.Stderr)
	return summary
}

func assertNothingLeft(t *testing.T, stores apptest.Stores) {
	t.Helper()
	var rows int
	require.NoError(t, stores.DB(t).Get(&rows, `SELECT (SELECT count(*) FROM likelock.targets) + (SELECT count(*) FROM likelock.reactions)
		+ (SELECT count(*) FROM likelock.kinds WHERE name LIKE 'hammer%')`))
	assert.Zero(t, rows)
}

func TestEveryScenarioIsExactOnTwoServersAndLeavesNothing(t *testing.T) {
	t.Parallel()
	// For 140 requests on two boards. Each of 14 togglers ends where they began
	// in toggle; in mixed, six of them toggle twice and eight once.
	counts := map[string]float64{
		"like": 140, "same-member": 2, "unlike": 2, "toggle": 0, "view": 140, "comment-like": 140,
		"mixed": 20 + 20 + 8 + 20 + 2 + 2, "search": 140, "vote": 14,
	}
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			stores, flags := apptest.NewStores(t), []string{"--like-mode", mode, "--view-mode", mode}
			one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
			check := func(scenario, batch string) {
				result := apptest.Command(t, hammerArgs(one.URL, "--url", two.URL, "--scenario", scenario, batch, "--requests=140", "--boards=2", "--json")...)
				count := counts[scenario]
				scenario += " " + batch
				summary := decode(t, result)
				assert.Zero(t, result.Status, scenario)
				assert.Subset(t, summary, map[string]any{"sent": 140.0, "ok": 140.0, "failed": 0.0, "expected": count, "actual": count, "exact": true}, scenario)
				assert.ElementsMatch(t, strings.Fields("sent ok failed expected actual exact per_second p50_ms p99_ms max_ms"), slices.Collect(maps.Keys(summary)))
			}
			for scenario := range counts {
				check(scenario, "--batch=0")
			}
			for _, scenario := range []string{"like", "same-member", "unlike", "view", "comment-like", "vote"} {
				check(scenario, "--batch=9")
			}
			assertNothingLeft(t, stores)
			assert.NotContains(t, string(one.Do(http.MethodGet, "/api/v1/rankings/searches", nil).Body), "hammer")
		})
	}
}

func TestTheLargestBatchesDoNotOverloadAServerByDefault(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--lock-wait=1m")
	result := apptest.Command(t, "hammer", "--url", server.URL, "--api-key", apptest.APIKey, "--batch=1000")
	assert.Zero(t, result.Status, result.Stderr)
	assert.Contains(t, result.Stdout, "concurrency 4,")
	assert.Contains(t, result.Stdout, "expected 8000, stored 8000: exact")
}

// fault stands in for the server on one request. forward asks the real one.
type fault func(w http.ResponseWriter, forward func() string)

// faultyProxy applies the fault to the third write that is not a set-up call.
func faultyProxy(t *testing.T, server, method string, f fault) string {
	t.Helper()
	target, err := url.Parse(server)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var writes atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method || strings.Count(r.URL.Path, "/") < 5 || writes.Add(1) != 3 {
			proxy.ServeHTTP(w, r)
			return
		}
		f(w, func() string {
			reply := httptest.NewRecorder()
			proxy.ServeHTTP(reply, r)
			return reply.Body.String()
		})
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestAFaultyServerFailsTheTest(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores)
	t.Cleanup(func() { assertNothingLeft(t, stores) })
	pretend := func(w http.ResponseWriter, _ func() string) {
		_, _ = io.WriteString(w, `{"liked":true,"changed":true,"like_count":3}`)
	}
	fail := func(status int, applied bool) fault {
		return func(w http.ResponseWriter, forward func() string) {
			if applied {
				forward()
			}
			w.WriteHeader(status)
		}
	}
	for name, c := range map[string]struct {
		scenario, method string
		fault            fault
		want             string
	}{
		"loses a like":              {"like", "PUT", pretend, "expected 20, stored 19: WRONG"},
		"loses a comment's like":    {"comment-like", "PUT", pretend, "expected 20, stored 19: WRONG"},
		"loses a toggle":            {"toggle", "POST", pretend, "WRONG"},
		"calls a repeat new":        {"same-member", "PUT", pretend, "expected 1, stored 1: WRONG"},
		"says that an unlike liked": {"unlike", "DELETE", pretend, "expected 1, stored 1: WRONG"},
		"doubles a view": {"view", "POST", func(w http.ResponseWriter, forward func() string) {
			forward()
			_, _ = io.WriteString(w, forward())
		}, "expected 20, stored 21: WRONG"},
		"applies what it refused":   {"like", "PUT", fail(503, true), "expected 19, stored 20: WRONG"},
		"refuses a like":            {"like", "PUT", fail(503, false), "expected 19, stored 19: exact"},
		"applies a like it doubted": {"like", "PUT", fail(504, true), "expected 19, stored 20: undecided"},
		"drops a like it doubted":   {"like", "PUT", fail(504, false), "expected 19, stored 19: exact"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := apptest.Command(t, hammerArgs(faultyProxy(t, server.URL, c.method, c.fault), "--scenario", c.scenario, "--requests=20")...)
			assert.Equal(t, 1, result.Status)
			assert.Contains(t, result.Stdout, c.want)
		})
	}
}

func TestCtrlCChecksWhatWasSentAndCleansUp(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	hammer := apptest.Build(t).Start(t, hammerArgs(apptest.Serve(t, stores).URL, "--duration=1h", "--rate=200", "--json")...)
	hammer.Await(`% +[1-9]\d* requests`)
	hammer.Signal(syscall.SIGINT)

	result := hammer.Wait()
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "interrupted")
	assert.Subset(t, decode(t, result), map[string]any{"failed": 0.0, "exact": true})
	assertNothingLeft(t, stores)
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	good := apptest.Serve(t, apptest.NewStores(t)).URL
	for want, c := range map[string]struct {
		exit int
		args []string
	}{
		"refused the API key":       {1, hammerArgs(good, "--api-key=wrong")},
		"without /api/v1":           {1, hammerArgs(good + "/api/v1")},
		"cannot connect to":         {1, hammerArgs(good, "--url", "http://"+stacktest.Port(t).Addr())},
		"--url must look like":      {2, hammerArgs(strings.TrimPrefix(good, "http://"))},
		"--url must hold no user":   {2, hammerArgs(strings.Replace(good, "//", "//ann:secret@", 1))},
		"--scenario must be one of": {2, hammerArgs(good, "--scenario=love")},
		"not both":                  {2, hammerArgs(good, "--requests=5", "--duration=1s")},
		"--requests must be":        {2, hammerArgs(good, "--requests=0")},
		"--duration must be":        {2, hammerArgs(good, "--duration=0s")},
		"--concurrency must be":     {2, hammerArgs(good, "--concurrency=10001")},
		"--boards must be":          {2, hammerArgs(good, "--boards=0")},
		"--batch must be":           {2, hammerArgs(good, "--batch=1001")},
		"with --scenario toggle":    {2, hammerArgs(good, "--batch=2", "--scenario=toggle")},
		"with --scenario mixed":     {2, hammerArgs(good, "--batch=2", "--scenario=mixed")},
		"with --scenario search":    {2, hammerArgs(good, "--batch=2", "--scenario=search")},
		"--rate must be":            {2, hammerArgs(good, "--rate=-1")},
	} {
		result := apptest.Command(t, c.args...)
		assert.Equal(t, c.exit, result.Status, want)
		assert.Contains(t, result.Stderr, want)
		assert.NotContains(t, result.Stderr, "secret")
		assert.Empty(t, result.Stdout)
	}
}
