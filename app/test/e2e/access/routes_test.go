package access_test

import (
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/handler"
)

// route is a request that succeeds, and who may send it. Every {id} is "ann":
// a board, a comment, a photo and a member. The routes that delete come last.
type route struct{ mark, method, path, query, body string }

const (
	backend = "backend"
	member  = "member"
	open    = "open"
	// perWrite is for a route that judges each write of the call.
	perWrite = "per write"
	// anyone is for a route that needs no credential, but checks one that is sent.
	anyone = "anyone"
	// rankings is for the route that --target-rankings opens.
	rankings = "rankings"
)

// params fills in the paths.
var params = map[string]string{"id": "ann", "kind": "photo", "name": "save", "file": consoleFile}

const consoleFile = "main.js"

const (
	reactions = `{"reactions":{"like":{},"up":{"group":"vote"},"save":{"private":true}}}`
	lookup    = "?board=ann&board=gone&comment=ann&target=photo:ann&target=board:ann&target=comment:ann&target=photo:gone"
)

var routes = []route{
	{open, "GET", "/healthz", "", ""},
	{open, "GET", "/readyz", "", ""},
	{open, "HEAD", "/healthz", "", ""},
	{open, "HEAD", "/readyz", "", ""},
	{open, "GET", "/openapi.yaml", "", ""},
	{open, "GET", "/like-button.js", "", ""},
	{open, "GET", "/admin", "", ""},
	{open, "GET", "/admin/", "", ""},
	{open, "GET", "/admin/{file}", "", ""},
	{backend, "PUT", "/api/v1/changes", "", `{"retention":"7d"}`},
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
	{backend, "PUT", "/api/v1/kinds/{kind}", "", reactions},
	{"reads", "GET", "/api/v1/kinds", "", ""},
	{backend, "PUT", "/api/v1/targets/{kind}/{id}", "", `{"owner":"bob","tags":["go"],"state":"open"}`},
	{member, "PUT", "/api/v1/targets/{kind}/{id}/reactions/{name}", "", ""},
	{"views", "POST", "/api/v1/targets/{kind}/{id}/views", "", ""},
	{"reads", "GET", "/api/v1/targets/{kind}/{id}", "", ""},
	{backend, "GET", "/api/v1/targets/{kind}", "?sort=save&tag=go&tag=sql&owner=bob&state=open,locked&since=2020-01-01T00:00:00Z&limit=5", ""},
	{backend, "GET", "/api/v1/targets/{kind}/{id}/reactions/{name}", "?limit=5", ""},
	{backend, "GET", "/api/v1/targets/{kind}/{id}/reactions", "?limit=5", ""},
	{member, "GET", "/api/v1/members/{id}/reactions", "?kind=photo&reaction=save", ""},
	{perWrite, "POST", "/api/v1/batch", "", `{"writes":[{"action":"react","target":"photo:ann","reaction":"save"},
		{"action":"view","target":"photo:ann"},{"action":"unreact","target":"photo:gone"}]}`},
	{"reads", "GET", "/api/v1/counts", lookup, ""},
	{"reads", "GET", "/api/v1/events", lookup, ""},
	{member, "GET", "/api/v1/members/{id}/likes", "?limit=1", ""},
	{rankings, "GET", "/api/v1/rankings/targets", "?kind=photo&by=up&window=30d&tag=go&limit=5", ""},
	{backend, "GET", "/api/v1/targets/{kind}/{id}/stats", "?days=2", ""},
	{member, "GET", "/api/v1/members/{id}/received", "?kind=photo", ""},
	{backend, "GET", "/api/v1/members/{id}", "", ""},
	{backend, "GET", "/api/v1/members/{id}/received/from", "?kind=photo&since=2020-01-01T00:00:00Z&limit=5", ""},
	{backend, "GET", "/api/v1/members/{id}/given/to", "", ""},
	{backend, "GET", "/api/v1/rankings/members", "?kind=photo&by=views&window=all&limit=5", ""},
	{anyone, "POST", "/api/v1/guests", "", ""},
	{backend, "PUT", "/api/v1/voids/{id}", "", `{"member_id":"ann","owner":"bob","since":"2020-01-01T00:00:00Z","reason":"a ring"}`},
	{backend, "GET", "/api/v1/voids/{id}", "", ""},
	{backend, "GET", "/api/v1/voids", "?member_id=ann&limit=5", ""},
	{backend, "DELETE", "/api/v1/voids/{id}", "", ""},
	{"searches", "POST", "/api/v1/searches", "", `{"keyword":"Coffee"}`},
	{backend, "GET", "/api/v1/searches", "?keyword=coffee", ""},
	{"reads", "GET", "/api/v1/rankings/searches", "?window=1h&limit=5", ""},
	{backend, "PUT", "/api/v1/searches/blocklist", "?keyword=spam", ""},
	{backend, "GET", "/api/v1/searches/blocklist", "", ""},
	{backend, "DELETE", "/api/v1/searches/blocklist", "?keyword=spam", ""},
	{backend, "PUT", "/api/v1/searches/blocked-words", "?word=spam", ""},
	{backend, "GET", "/api/v1/searches/blocked-words", "", ""},
	{backend, "DELETE", "/api/v1/searches/blocked-words", "?word=spam", ""},
	{backend, "DELETE", "/api/v1/searches", "?keyword=coffee", ""},
	{member, "DELETE", "/api/v1/boards/{id}/like", "", ""},
	{member, "DELETE", "/api/v1/comments/{id}/like", "", ""},
	{member, "DELETE", "/api/v1/targets/{kind}/{id}/reactions/{name}", "", ""},
	{backend, "PUT", "/api/v1/members/{id}/ban", "", ""},
	{backend, "GET", "/api/v1/bans", "?limit=5", ""},
	{backend, "DELETE", "/api/v1/members/{id}/ban", "", ""},
	{backend, "POST", "/api/v1/members/{id}/merge", "", `{"into":"anna"}`},
	{backend, "DELETE", "/api/v1/members/{id}", "", ""},
	{backend, "DELETE", "/api/v1/kinds/{kind}/reactions/{name}", "", ""},
	{backend, "DELETE", "/api/v1/targets/{kind}/{id}", "", ""},
	{backend, "POST", "/api/v1/targets/{kind}/{id}/merge", "", `{"into":"renamed"}`},
	{backend, "DELETE", "/api/v1/kinds/{kind}", "", ""},
	{backend, "DELETE", "/api/v1/comments/{id}", "", ""},
	{backend, "DELETE", "/api/v1/boards/{id}", "", ""},
	{backend, "GET", "/api/v1/changes", "?after=&limit=1000&wait=0s", ""},
	{backend, "DELETE", "/api/v1/changes", "", ""},
}

func (r route) String() string { return r.method + " " + r.path }

// url is the path with these parameters, and the query.
func (r route) url(params map[string]string) string {
	path := strings.Replace(r.path, "{file}", consoleFile, 1)
	for name, value := range params {
		path = strings.Replace(path, "{"+name+"}", value, 1)
	}
	return path + r.query
}

// open sends the request to url, and follows a redirect. The caller closes the reply's body.
func (r route) open(t *testing.T, client apptest.Client, url string) *http.Response {
	t.Helper()
	var content any
	if r.body != "" {
		content = r.body
	}
	response, err := client.Open(t.Context(), r.method, url, content)
	require.NoError(t, err, r)
	if next, err := response.Location(); err == nil {
		require.NoError(t, response.Body.Close())
		return r.open(t, client, next.RequestURI())
	}
	return response
}

// send gives the reply, and its body unless that is a stream.
func (r route) send(t *testing.T, client apptest.Client) (*http.Response, []byte) {
	t.Helper()
	response := r.open(t, client, r.url(params))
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

// servedRoutes names every route that the server has.
func servedRoutes() (served []string) {
	parameter := regexp.MustCompile(`:(\w+)`)
	for _, r := range handler.New(handler.Services{}, handler.Config{}, slog.Default()).Routes() {
		served = append(served, r.Method+" "+parameter.ReplaceAllString(r.Path, "{$1}"))
	}
	return served
}

func TestTheTableOfRoutesIsComplete(t *testing.T) {
	t.Parallel()
	assert.ElementsMatch(t, servedRoutes(), routeNames())
}

func TestEveryRouteAdmitsExactlyItsCallers(t *testing.T) {
	t.Parallel()
	const ok = 200
	for _, public := range []string{"", "reads", "views", "searches"} {
		t.Run("public="+public, func(t *testing.T) {
			t.Parallel()
			flags := []string{"--jwt-secret", secret, "--api-key", apptest.APIKey, "--api-key", "second-key", "--guests=9/1h"}
			if public != "" {
				flags = append(flags, "--public", public)
			}
			// Each setting of --target-rankings is tried beside one of --public, which has no say in it.
			rankingsMark := map[string]string{"": backend, "reads": backend, "views": member, "searches": public}[public]
			if setting := map[string]string{"views": "members", "searches": "public"}[public]; setting != "" {
				flags = append(flags, "--target-rankings", setting)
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
				switch r.mark {
				case rankings:
					r.mark = rankingsMark
				case perWrite: // The only write that needs no credential is a view.
					r.mark = "views"
				}
				for _, caller := range callers {
					want := caller.marked
					switch r.mark {
					case open:
						want = ok
					case backend:
						want = caller.backend
					case public, anyone:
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
