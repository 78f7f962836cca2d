//go:build slow

package changes_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestRetryAfterIsHonouredAsSecondsOrADateAndThroughARestart(t *testing.T) {
	t.Parallel()
	const pause = 3 * time.Second
	bySeconds, byDate := newReceiver(t, 429, secret), newReceiver(t, 503, secret)
	server := apptest.Serve(t, apptest.NewStores(t), bySeconds.flag(), byDate.flag(), "--webhook-secret", secret)
	board := server.Create(apptest.Board("15"))
	date := time.Now().Add(pause + time.Second).Truncate(time.Second)
	bySeconds.retryAfter.Store(new("3"))
	byDate.retryAfter.Store(new(date.UTC().Format(http.TimeFormat)))
	server.Like(board, "ann")

	server.Await(`(?s)a webhook cannot be delivered.*a webhook cannot be delivered`)
	assert.Zero(t, server.Stop().Status)
	server.Restart()

	calls := bySeconds.awaitCalls(t, 2)
	assert.GreaterOrEqual(t, calls[1].at.Sub(calls[0].at), pause)
	assert.WithinRange(t, byDate.awaitCalls(t, 2)[1].at, date, date.Add(apptest.Patience))
}

func TestReceiversThatFailTogetherAreNotCalledAgainTogether(t *testing.T) {
	t.Parallel()
	flags := []string{"--webhook-secret", secret}
	receivers := make([]*receiver, 16)
	for i := range receivers {
		receivers[i] = newReceiver(t, 500, secret)
		flags = append(flags, receivers[i].flag())
	}
	server := apptest.Serve(t, apptest.NewStores(t), flags...)
	server.Like(server.Create(apptest.Board("15")), "ann")

	var pauses []time.Duration
	for _, r := range receivers {
		calls := r.awaitCalls(t, 2)
		pauses = append(pauses, calls[1].at.Sub(calls[0].at))
	}
	assert.GreaterOrEqual(t, slices.Min(pauses), time.Second)
	// Sixteen draws from half a second are this close together once in a billion runs.
	assert.Greater(t, slices.Max(pauses)-slices.Min(pauses), 100*time.Millisecond)
}

func TestAURLThatIsGoneIsNotCalledUntilItIsResumed(t *testing.T) {
	t.Parallel()
	stores, metrics := apptest.NewStores(t), stacktest.Port(t).Addr()
	gone, failing := newReceiver(t, 410, secret), newReceiver(t, 500, secret)
	server := apptest.Serve(t, stores, gone.flag(), failing.flag(), "--webhook-secret", secret, "--metrics-listen", metrics)
	board := server.Create(apptest.Board("15"))
	server.Like(board, "ann")
	name := server.Await(`level=ERROR.*410.*likelock webhook resume ([^\s"]+)`)[1]
	assert.Zero(t, server.Stop().Status)

	gone.status.Store(200)
	server.Restart()
	server.Like(board, "bob")
	awaitMetric(t, metrics, `likelock_webhook_gone{receiver="`+name+`"} 1`)
	failing.awaitCalls(t, len(failing.awaitCalls(t, 0))+2) // It shows that the server has had time to call.
	require.Len(t, gone.awaitCalls(t, 1), 1)

	for wrong, status := range map[string]int{"127.0.0.1:1/00000000": 1, gone.URL: 2} {
		result := stores.Command(t, "webhook", "resume", wrong)
		assert.Equal(t, status, result.Status, result.Stderr)
	}
	result := stores.Command(t, "webhook", "resume", name)
	require.Zero(t, result.Status, result.Stderr)
	want, _ := server.Changes("")
	got, _ := gone.awaitTaken(t, 2)
	assert.Equal(t, want, got)
	awaitMetric(t, metrics, `likelock_webhook_gone{receiver="`+name+`"} 0`)
}

func TestCallsShrinkAfterA413AndStaySmall(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, 200, secret)
	r.maxItems.Store(30)
	server := apptest.Serve(t, apptest.NewStores(t), r.flag(), "--webhook-secret", secret)
	board := server.Create(apptest.Board("15"))
	r.answering.Lock() // The changes pile up behind the first call.
	server.Like(board, "ann")
	r.awaitCalls(t, 1)
	likeMany(server.Client, 0, 200)
	want, _ := server.Changes("")
	r.answering.Unlock()

	got, repeats := r.awaitTaken(t, 201)
	assert.Equal(t, want, got)
	assert.Zero(t, repeats)
	var sizes []int
	for _, call := range r.awaitCalls(t, 1) {
		sizes = append(sizes, len(call.items))
	}
	assert.Equal(t, []int{1, 100, 50, 25, 25, 25, 25, 25, 25, 25, 25}, sizes)
	server.Await(`level=WARN.*413.*changes=25`)
}
