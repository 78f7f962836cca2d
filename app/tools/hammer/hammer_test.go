package hammer_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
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
