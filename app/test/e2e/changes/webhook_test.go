//go:build slow

package changes_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const (
	secret    = "whsec_bGlrZWxvY2stdGVzdC1zZWNyZXQtbnVtYmVyLTE="
	newSecret = "whsec_bGlrZWxvY2stdGVzdC1zZWNyZXQtbnVtYmVyLTI="
)

// receiver is an application's webhook. It checks each call with the specification's own library.
type receiver struct {
	*httptest.Server
	// status is its answer. At 0 it does not answer until the caller leaves.
	status atomic.Int64
	// retryAfter is a header of its answers, unless it is nil.
	retryAfter atomic.Pointer[string]
	// maxItems is the most changes that it takes in one call. It answers more with 413.
	maxItems atomic.Int64
	// answering holds its answers back while it is locked.
	answering sync.Mutex

	mu    sync.Mutex
	calls []received
}

type received struct {
	id     string
	at     time.Time
	status int
	items  []apptest.Change
}

func newReceiver(t *testing.T, status int, secrets ...string) *receiver {
	r := &receiver{}
	r.status.Store(int64(status))
	r.maxItems.Store(100)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil { // The sender was stopped.
			return
		}
		for _, secret := range secrets {
			verifier, err := standardwebhooks.NewWebhook(secret)
			assert.NoError(t, err)
			assert.NoError(t, verifier.Verify(body, request.Header))
		}
		var page apptest.Page[apptest.Change]
		assert.NoError(t, json.Unmarshal(body, &page))
		assert.Equal(t, "POST /hook?token=hush application/json", request.Method+" "+request.RequestURI+" "+request.Header.Get("Content-Type"))
		assert.LessOrEqual(t, len(page.Items), 100)
		status := int(r.status.Load())
		if int64(len(page.Items)) > r.maxItems.Load() {
			status = http.StatusRequestEntityTooLarge
		}
		if value := r.retryAfter.Load(); value != nil {
			w.Header().Set("Retry-After", *value)
		}
		r.mu.Lock()
		r.calls = append(r.calls, received{request.Header.Get("Webhook-Id"), time.Now(), status, page.Items})
		r.mu.Unlock()
		if status == 0 {
			<-request.Context().Done()
			return
		}
		r.answering.Lock()
		defer r.answering.Unlock()
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) flag() string { return "--webhook-url=" + r.URL + "/hook?token=hush" }

func (r *receiver) awaitCalls(t *testing.T, n int) (calls []received) {
	t.Helper()
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		calls = slices.Clone(r.calls)
		return len(calls) >= n
	}, apptest.Patience, poll)
	return calls
}

// awaitTaken waits for n different changes, and gives them in the order of their first arrival. repeats counts the others.
func (r *receiver) awaitTaken(t *testing.T, n int) (taken []apptest.Change, repeats int) {
	t.Helper()
	seen := map[string]bool{}
	for i := 0; len(taken) < n; i++ {
		if call := r.awaitCalls(t, i+1)[i]; call.status/100 == 2 {
			for _, change := range call.items {
				if seen[change.ID] {
					repeats++
				} else {
					seen[change.ID], taken = true, append(taken, change)
				}
			}
		}
	}
	return taken, repeats
}

func likeMany(api apptest.Client, from, to int) {
	var writes []map[string]string
	for i := from; i < to; i++ {
		writes = append(writes, map[string]string{"action": "react", "target": "board:15", "member_id": strconv.Itoa(i)})
	}
	call(api, "POST /batch", map[string]any{"writes": writes}).Expect(200)
}

func awaitMetric(t *testing.T, addr, pattern string) {
	t.Helper()
	client := apptest.NewClient(t, "http://"+addr)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, "(?m)^"+pattern+"$", string(client.Get("/metrics").Body))
	}, apptest.Patience, poll)
}

func TestEachReceiverGetsEveryChangeOnceFromTwoServersWithoutRedis(t *testing.T) {
	t.Parallel()
	redis := stacktest.Redis(t)
	stores := apptest.Stores{DatabaseURL: apptest.MigratedDatabase(t), RedisURL: redis.URL()}
	plain := serveFeed(t, stores)
	plain.Like(plain.Create(apptest.Board("15")), "before")
	_, cursor := plain.Changes("")

	first, second, silent := newReceiver(t, 204, secret, newSecret), newReceiver(t, 200, secret), newReceiver(t, 0)
	flags := []string{silent.flag(), first.flag(), second.flag(), first.flag(), "--webhook-secret", secret, "--webhook-secret", newSecret}
	one, two := apptest.Serve(t, stores, flags...), apptest.Serve(t, stores, flags...)
	call(plain.Client, "DELETE /changes").Problem(409, "changes_in_use")
	redis.Kill()
	likeMany(plain.Client, 0, 250)
	likeMany(two.Client, 250, 300)

	want, _ := plain.Changes(cursor)
	require.Len(t, want, 300)
	for _, r := range []*receiver{first, second} {
		got, _ := r.awaitTaken(t, len(want))
		assert.Equal(t, want, got)
	}
	silent.awaitCalls(t, 1)

	assert.Zero(t, one.Stop().Status)
	call(plain.Client, "DELETE /changes").Problem(409, "changes_in_use")
	assert.Zero(t, two.Stop().Status)
	call(plain.Client, "DELETE /changes").Expect(204)
}

func TestAFailedCallIsRepeatedAfterGrowingPausesAndFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	r, metrics := newReceiver(t, 307, secret), stacktest.Port(t).Addr()
	server := apptest.Serve(t, apptest.NewStores(t), r.flag(), "--webhook-secret", secret, "--metrics-listen", metrics)
	board := server.Create(apptest.Board("15"))
	server.Like(board, "ann")
	r.awaitCalls(t, 1)
	server.Like(board, "bob")
	r.awaitCalls(t, 2)
	awaitMetric(t, metrics, `likelock_webhook_lag_changes{receiver="127.0.0.1:\d+/\w{8}"} 2`)
	awaitMetric(t, metrics, `likelock_webhook_lag_seconds{.*} [1-9].*`)
	r.status.Store(200)

	taken, _ := r.awaitTaken(t, 2)
	assert.Equal(t, []string{"member reaction_added board:15 ann like 1", "member reaction_added board:15 bob like 2"}, brief(taken))
	calls := r.awaitCalls(t, 4)
	assert.Equal(t, calls[0].id, calls[2].id)
	assert.NotEqual(t, calls[0].id, calls[len(calls)-1].id)
	assert.GreaterOrEqual(t, calls[1].at.Sub(calls[0].at), time.Second)
	assert.GreaterOrEqual(t, calls[2].at.Sub(calls[1].at), 2*time.Second)
	awaitMetric(t, metrics, `likelock_webhook_lag_changes{.*} 0`)
	awaitMetric(t, metrics, `likelock_webhook_calls_total{.*result="ok"} 2`)
	server.Await(`level=WARN msg="a webhook cannot be delivered.*status 307`)
	assert.NotContains(t, server.Stderr(), "hush")
}

func TestAnotherServerTakesOverFromAKilledSender(t *testing.T) {
	t.Parallel()
	stores, r := apptest.NewStores(t), newReceiver(t, 200, secret)
	sender := apptest.Serve(t, stores, r.flag(), "--webhook-secret", secret)
	sender.Create(apptest.Board("15"))
	likeMany(sender.Client, 0, 10)
	r.awaitTaken(t, 10)
	other := apptest.Serve(t, stores, r.flag(), "--webhook-secret", secret)

	r.status.Store(0)
	calls := len(r.awaitCalls(t, 1))
	likeMany(other.Client, 10, 20)
	r.awaitCalls(t, calls+1)
	sender.Kill()
	r.status.Store(200)

	want, _ := other.Changes("")
	got, repeats := r.awaitTaken(t, 20)
	assert.Equal(t, want, got)
	assert.Zero(t, repeats, "it went on from the stored cursor")
}

func TestChangesThatExpireUndeliveredAreLoggedAndCounted(t *testing.T) {
	t.Parallel()
	stores, r, metrics := apptest.NewStores(t), newReceiver(t, 500, secret), stacktest.Port(t).Addr()
	server := apptest.Serve(t, stores, r.flag(), "--webhook-secret", secret, "--metrics-listen", metrics)
	board := server.Create(apptest.Board("15"))
	likeMany(server.Client, 0, 3)
	server.Like(board, "ann")
	server.Changes("")
	stores.DB(t).MustExec(`UPDATE likelock.changes SET at = at - interval '7 days 1 minute' WHERE position <= 3`)

	server.Await(`level=ERROR.*has missed changes.* lost=3`)
	awaitMetric(t, metrics, `likelock_webhook_changes_lost_total{.*} 3`)
	r.status.Store(200)
	taken, _ := r.awaitTaken(t, 1)
	assert.Equal(t, []string{"member reaction_added board:15 ann like 4"}, brief(taken))
}

func TestWrongWebhookFlagsAreRefusedWithoutShowingASecret(t *testing.T) {
	t.Parallel()
	for flags, cause := range map[string]string{
		"--webhook-url=http://127.0.0.1/hush":                                      "needs --webhook-secret",
		"--webhook-url=127.0.0.1/hush --webhook-secret=" + secret:                  "http://",
		"--webhook-url=http://127.0.0.1 --webhook-secret=hush":                     "whsec_",
		"--webhook-url=http://127.0.0.1 --webhook-secret=whsec_hush":               "24 bytes",
		"--webhook-url=http://127.0.0.1 --webhook-secret=whsec_hush!" + secret[6:]: "base64",
	} {
		result := apptest.Command(t, append([]string{"serve", "--api-key=k", "--database-url=postgres://127.0.0.1:1/x", "--redis-url=redis://127.0.0.1:1"}, strings.Fields(flags)...)...)
		assert.Equal(t, 2, result.Status, flags)
		assert.Contains(t, result.Stderr, cause, flags)
		assert.NotContains(t, result.Stderr, "hush", flags)
	}
}

// The test undoes the last change as a failover to a lagging standby would, while its call is under way.
func TestAfterTheDatabaseGoesBackAWebhookGoesOnFromItsStoredPlace(t *testing.T) {
	t.Parallel()
	stores, r := apptest.NewStores(t), newReceiver(t, 200, secret)
	server := apptest.Serve(t, stores, r.flag(), "--webhook-secret", secret)
	board := server.Create(apptest.Board("15"))
	server.Like(board, "ann")
	r.awaitTaken(t, 1)

	r.answering.Lock()
	server.Like(board, "lost")
	r.awaitCalls(t, 2)
	stores.DB(t).MustExec(`
		DELETE FROM likelock.changes WHERE position = 2;
		UPDATE likelock.feed_bounds SET (head, head_checksum) = (SELECT position, checksum FROM likelock.changes)`)
	r.answering.Unlock()
	server.Await(`level=WARN.*gone back in time, so a webhook`)
	server.Like(board, "bob")

	taken, repeats := r.awaitTaken(t, 3)
	assert.Equal(t, "bob", taken[2].Member)
	assert.Zero(t, repeats)
}
