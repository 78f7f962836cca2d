package access_test

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/likes"
)

// route is a request that succeeds, and who may send it. Every {id} is "ann":
// a board, a comment and a member. The routes that delete come last.
type route struct{ mark, method, path, query, body string }

const (
	backend = "backend"
	member  = "member"
	open    = "open"
)

var routes = []route{
	{open, "GET", "/healthz", "", ""},
	{open, "GET", "/readyz", "", ""},
	{open, "HEAD", "/healthz", "", ""},
	{open, "HEAD", "/readyz", "", ""},
	{open, "GET", "/openapi.yaml", "", ""},
	{open, "GET", "/like-button.js", "", ""},
	{backend, "PUT", "/api/v1/boards/{id}", "", ""},
	{backend, "PUT", "/api/v1/comments/{id}", "", `{"board_id":"ann"}`},
	{"reads", "GET", "/api/v1/boards/{id}", "", ""},
	{"reads", "GET", "/api/v1/comments/{id}", "", ""},
	{"views", "POST", "/api/v1/boards/{id}/views", "", ""},
	{member, "POST", "/api/v1/boards/{id}/like/toggle", "", ""},
	{member, "POST", "/api/v1/comments/{id}/like/toggle", "", ""},
	{member, "PUT", "/api/v1/boards/{id}/like", "", ""},
	{member, "PUT", "/api/v1/comments/{id}/like", "", ""},
	{member, "GET", "/api/v1/boards/{id}/like", "", ""},
	{member, "GET", "/api/v1/comments/{id}/like", "", ""},
	{backend, "GET", "/api/v1/boards/{id}/likes", "", ""},
	{backend, "GET", "/api/v1/comments/{id}/likes", "", ""},
	{backend, "GET", "/api/v1/boards", "?sort=views", ""},
	{backend, "GET", "/api/v1/boards/{id}/comments", "?sort=likes", ""},
	{"reads", "GET", "/api/v1/counts", "?board=ann&board=gone&comment=ann", ""},
	{"reads", "GET", "/api/v1/events", "?board=ann&comment=ann", ""},
	{member, "GET", "/api/v1/members/{id}/likes", "?limit=1", ""},
	{"searches", "POST", "/api/v1/searches", "", `{"keyword":"Coffee"}`},
	{backend, "GET", "/api/v1/searches", "?keyword=coffee", ""},
	{"reads", "GET", "/api/v1/rankings/searches", "?window=1h&limit=5", ""},
	{backend, "PUT", "/api/v1/searches/blocklist", "?keyword=spam", ""},
	{backend, "GET", "/api/v1/searches/blocklist", "", ""},
	{backend, "DELETE", "/api/v1/searches/blocklist", "?keyword=spam", ""},
	{backend, "DELETE", "/api/v1/searches", "?keyword=coffee", ""},
	{member, "DELETE", "/api/v1/boards/{id}/like", "", ""},
	{member, "DELETE", "/api/v1/comments/{id}/like", "", ""},
	{backend, "DELETE", "/api/v1/members/{id}", "", ""},
	{backend, "DELETE", "/api/v1/comments/{id}", "", ""},
	{backend, "DELETE", "/api/v1/boards/{id}", "", ""},
}

func (r route) String() string { return r.method + " " + r.path }

// send gives the reply, and its body unless that is a stream.
func (r route) send(t *testing.T, client apptest.Client) (*http.Response, []byte) {
	t.Helper()
	var content any
	if r.body != "" {
		content = r.body
	}
	response, err := client.Open(t.Context(), r.method, strings.Replace(r.path, "{id}", "ann", 1)+r.query, content)
	require.NoError(t, err, r)
	defer response.Body.Close()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response, nil
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err, r)
	return response, body
}

func routeNames() (names []string) {
	for _, r := range routes {
		names = append(names, r.String())
	}
	return names
}

func TestTheTableOfRoutesIsComplete(t *testing.T) {
	t.Parallel()
	var served []string
	for _, r := range handler.New(handler.Services{Locker: new(lock.Locker), Writer: new(likes.Writer)}, handler.Config{}, slog.Default()).Routes() {
		served = append(served, r.Method+" "+strings.Replace(r.Path, ":id", "{id}", 1))
	}
	assert.ElementsMatch(t, served, routeNames())
}

func TestEveryRouteAdmitsExactlyItsCallers(t *testing.T) {
	t.Parallel()
	const ok = 200
	for _, public := range []string{"", "reads", "views", "searches"} {
		t.Run("public="+public, func(t *testing.T) {
			t.Parallel()
			flags := []string{"--jwt-secret", secret, "--api-key", apptest.APIKey, "--api-key", "second-key"}
			if public != "" {
				flags = append(flags, "--public", public)
			}
			server := apptest.Serve(t, apptest.NewStores(t), flags...)
			ann := server.Bearer(token(t, nil))

			// What each caller gets on the backend's routes, on the other closed ones, and on public ones.
			callers := []struct {
				name                    string
				client                  apptest.Client
				backend, marked, public int
			}{
				{"a wrong key", server.Bearer("wrong").As("ann"), 401, 401, 401},
				{"the key under another scheme", server.With("Authorization", "Basic "+apptest.APIKey), 401, 401, 401},
				{"anyone", server.Anonymous(), 401, 401, ok},
				{"anyone, naming a member", server.Anonymous().As("ann"), 401, 401, 403},
				{"a token, naming another member", ann.As("bob"), 403, 403, 403},
				{"a token", ann, 403, ok, ok},
				{"a token, naming its member", ann.As("ann"), 403, ok, ok},
				{"the key", server.As("ann"), ok, ok, ok},
				{"the second key, in other spelling", server.With("Authorization", "bearer  second-key").As("ann"), ok, ok, ok},
			}
			for _, r := range routes {
				for _, caller := range callers {
					want := caller.marked
					switch r.mark {
					case open:
						want = ok
					case backend:
						want = caller.backend
					case public:
						want = caller.public
					}
					response, body := r.send(t, caller.client) //nolint:bodyclose // send has closed it.
					got := response.StatusCode
					if got/100 == 2 {
						got = ok
					}
					assert.Equal(t, want, got, "%s by %s: %s", r, caller.name, body)
				}
			}
		})
	}
}
