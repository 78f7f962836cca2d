//go:build slow

package hammer_test

import (
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestTheLargestBatchesDoNotOverloadAServerByDefault(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--lock-wait=1m")
	result := apptest.Command(t, "hammer", "--url", server.URL, "--api-key", apptest.APIKey, "--batch=1000")
	assert.Zero(t, result.Status, result.Stderr)
	assert.Contains(t, result.Stdout, "concurrency 4,")
	assert.Contains(t, result.Stdout, "expected 8000, stored 8000: exact")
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
