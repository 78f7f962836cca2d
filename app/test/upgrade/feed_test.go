//go:build upgrade

package upgrade

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func describe(changes []apptest.Change) (lines []string) {
	for _, change := range changes {
		lines = append(lines, change.Type+" "+change.Kind+" "+change.Member)
	}
	return lines
}

func TestTheFeedGoesOnFromEveryCursor(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	old := fill(t, format2, stores, "durable")
	want, end := old.Changes("")
	require.Greater(t, len(want), 20)
	old.Like(board, "cy")
	require.Zero(t, old.Stop().Status)

	current := apptest.Serve(t, stores)
	current.Like(board, "di")
	later, _ := current.Changes(end)
	assert.Equal(t, []string{"reaction_added board cy", "reaction_added board di"}, describe(later))
	want = append(want, later...)
	cursor := ""
	for i, change := range want {
		got, _ := current.Changes(cursor)
		require.Equal(t, want[i:], got)
		cursor = change.ID
	}
}

// receiver takes the webhooks, unless it is down.
type receiver struct {
	mu                sync.Mutex
	down              bool
	accepted, refused []apptest.Change
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var page apptest.Page[apptest.Change]
	if json.NewDecoder(request.Body).Decode(&page) != nil {
		return // The sender was killed.
	}
	r.with(func() {
		if r.down {
			r.refused = append(r.refused, page.Items...)
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			r.accepted = append(r.accepted, page.Items...)
		}
	})
}

func (r *receiver) with(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

func TestAWebhookGoesOnFromItsPosition(t *testing.T) {
	t.Parallel()
	stores, r := apptest.NewStores(t), new(receiver)
	site := httptest.NewServer(r)
	t.Cleanup(site.Close)
	flags := []string{"--webhook-url=" + site.URL, "--webhook-secret=whsec_bGlrZWxvY2stdGVzdC1zZWNyZXQtbnVtYmVyLTE="}
	old := format2.binary(t).Serve(t, stores, flags...)
	old.Like(old.Create(board), "ann")
	await(t, func(c *assert.CollectT) { r.with(func() { assert.Len(c, r.accepted, 1) }) })
	r.with(func() { r.down = true })
	old.Like(board, "bob")
	await(t, func(c *assert.CollectT) { r.with(func() { assert.NotEmpty(c, r.refused) }) })
	old.Kill()

	current := apptest.Serve(t, stores, flags...)
	r.with(func() { r.down = false })
	current.Like(board, "cy")
	want, _ := current.Changes("")
	require.Len(t, want, 3)
	await(t, func(c *assert.CollectT) { r.with(func() { assert.Equal(c, want, r.accepted) }) })
}
