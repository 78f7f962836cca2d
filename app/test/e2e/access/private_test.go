//go:build slow

package access_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// kinds has the kinds whose target ann gets the private reaction.
var kinds = []string{"board", "comment", "photo"}

// probes are more ways to ask about the private reaction than the table of routes has.
var probes = []route{
	{"reads", "GET", "/api/v1/counts", lookup + "&recent=10", ""},
	{"reads", "GET", "/api/v1/counts", lookup + "&member_id=ann", ""},
	{member, "GET", "/api/v1/members/{id}/reactions", "", ""},
	{member, "GET", "/api/v1/members/{id}/received", "", ""},
	{backend, "GET", "/api/v1/targets/{kind}", "", ""},
	{rankings, "GET", "/api/v1/rankings/targets", "?kind=photo&by=save", ""},
	{rankings, "GET", "/api/v1/rankings/targets", "?kind=board&by=save&window=all", ""},
	{perWrite, "POST", "/api/v1/batch", "", batchOf(
		`"action":"react","reaction":"save"`, `"action":"react","reaction":"up"`, `"action":"react"`, `"action":"view"`,
		`"action":"unreact","reaction":"save"`,
		`"action":"react","reaction":"save","member_id":"ann"`, `"action":"unreact","reaction":"save","member_id":"ann"`)},
}

// batchOf is a batch of each of writes for each of kinds.
func batchOf(writes ...string) string {
	var all []string
	for _, kind := range kinds {
		for _, write := range writes {
			all = append(all, fmt.Sprintf(`{"target":"%s:ann",%s}`, kind, write))
		}
	}
	return `{"writes":[` + strings.Join(all, ",") + `]}`
}

// urls fills in the path in every way: with each kind, each sort of reaction, and each member.
func (r route) urls() (urls []string) {
	for _, kind := range kinds {
		for _, name := range []string{"save", "up", "like"} {
			for _, id := range []string{"ann", "bob"} {
				if url := r.url(map[string]string{"kind": kind, "name": name, "id": id}); !slices.Contains(urls, url) {
					urls = append(urls, url)
				}
			}
		}
	}
	return urls
}

// Every stream also follows the target zz:end. Its events come after those of
// other kinds, so the reader knows when it has had all that there is.
const lastTarget = "&target=zz:end"

func readEvents(t *testing.T, lines *bufio.Scanner) (events string) {
	t.Helper()
	for !strings.Contains(events, `"zz"`) {
		require.True(t, lines.Scan(), "the stream ended after %q", events)
		if strings.HasPrefix(lines.Text(), "event") || strings.HasPrefix(lines.Text(), "data") {
			events += lines.Text() + "\n"
		}
	}
	return times.ReplaceAllString(events, `"$1":""`)
}

// site is a server on stores of its own, and its callers by name.
type site map[string]apptest.Client

var outsiders = []string{"the public", "the public, naming ann", "bob", "bob, naming ann"}

// newSite starts a site on which bob owns the targets, and cy has reacted to them in public.
func newSite(t *testing.T, mode string) site {
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret, "--public=reads,views,searches", "--rate-limit=off", "--guests=99/1h",
		"--target-rankings=public", "--view-window=1h", "--search-window=1h", "--like-mode", mode, "--view-mode", mode, "--flush-interval=50ms")
	for _, kind := range append([]string{"zz"}, kinds...) {
		require.Less(t, server.Do("PUT", "/api/v1/kinds/"+kind, reactions).Status, 300)
		server.Do("PUT", "/api/v1/targets/"+kind+"/ann", `{"owner":"bob","tags":["go"]}`).Expect(201)
		server.As("cy").Do("PUT", "/api/v1/targets/"+kind+"/ann/reactions/up", nil).Expect(200)
	}
	server.Do("PUT", "/api/v1/targets/zz/end", nil).Expect(201)
	// Rankings are refreshed on a timer, so a keyword that is ranked would show on one site first.
	server.Do("PUT", "/api/v1/searches/blocklist?keyword=coffee", nil).Expect(204)
	bob := server.Bearer(apptest.Token(t, "bob", time.Hour))
	return site{
		"the key": server.Client, "ann": server.Bearer(apptest.Token(t, "ann", time.Hour)), "bob": bob, "bob, naming ann": bob.As("ann"),
		"the public": server.Anonymous(), "the public, naming ann": server.Anonymous().As("ann"),
	}
}

// times matches what differs between two sites that were told the same. A cursor holds a time, and a guest is random.
var times = regexp.MustCompile(`"(\w+_at|next_cursor|token)":"[^"]*"|"guest:\w+"`)

// see is all that a caller gets for a request: the status, the headers, and the body or the first events.
func (s site) see(t *testing.T, caller string, r route, url string) string {
	t.Helper()
	if r.path == "/api/v1/events" {
		url += lastTarget
	}
	response := r.open(t, s[caller], url)
	defer response.Body.Close()
	for _, name := range []string{"Date", "X-Request-Id", "Content-Length"} {
		response.Header.Del(name)
	}
	head := fmt.Sprintln(response.StatusCode, response.Header)
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return head + readEvents(t, bufio.NewScanner(response.Body))
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err, r)
	return head + times.ReplaceAllString(string(body), `"$1":""`)
}

// follow opens a caller's stream, and reads its first events.
func (s site) follow(t *testing.T, caller string) *bufio.Scanner {
	t.Helper()
	response := route{method: "GET"}.open(t, s[caller], "/api/v1/events"+lookup+lastTarget)
	t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	readEvents(t, lines)
	return lines
}

// Many routes change what they show, so one site cannot answer the same twice.
// The test therefore sends each request to two sites that differ only in that
// one stays as it was before ann gave her private reactions.
func TestAPrivateReactionCannotBeLearnedThroughAnyRouteByAnotherMemberOrThePublic(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			before, after := newSite(t, mode), newSite(t, mode)
			saveWhileWatched(t, after)
			before.awaitRanked(t, "up")
			after.awaitRanked(t, "save")

			// The comparison finds the reaction for those who may know of it.
			shared := []string{"GET /api/v1/counts", "GET /api/v1/members/{id}/reactions", "GET /api/v1/targets/{kind}/{id}"}
			assert.ElementsMatch(t, shared, readsThatDiffer(t, before, after, "ann"))
			assert.ElementsMatch(t, append(shared, "GET /api/v1/events", "GET /api/v1/targets/{kind}", "GET /api/v1/targets/{kind}/{id}/reactions/{name}",
				"GET /api/v1/rankings/targets", "GET /api/v1/targets/{kind}/{id}/stats", "GET /api/v1/members/{id}/received", "GET /api/v1/members/{id}"),
				readsThatDiffer(t, before, after, "the key"))

			assert.ElementsMatch(t, servedRoutes(), walkAsOutsiders(t, before, after))

			// It finds it in the reply to a write too, so the reaction stood throughout the walk.
			save := route{method: "POST", path: "/api/v1/batch", body: batchOf(`"action":"react","reaction":"save"`)}
			assert.NotEqual(t, before.see(t, "ann", save, save.path), after.see(t, "ann", save, save.path))
		})
	}
}

// awaitRanked waits until a photo has the reaction in its ranking. Photos are the last to get each.
func (s site) awaitRanked(t *testing.T, reaction string) {
	require.Eventually(t, func() bool {
		return len(apptest.ReadPage[any](s["the key"], "/api/v1/rankings/targets?kind=photo&by="+reaction, "").Items) > 0
	}, apptest.Patience, poll)
}

// saveWhileWatched gives ann's private reactions, and checks that only the API key's stream tells of them.
func saveWhileWatched(t *testing.T, s site) {
	key, others := s.follow(t, "the key"), []*bufio.Scanner{s.follow(t, "bob"), s.follow(t, "the public")}
	for _, kind := range kinds {
		s["ann"].Do("PUT", "/api/v1/targets/"+kind+"/ann/reactions/save", nil).Expect(200)
	}
	for seen := 0; seen < len(kinds); seen += strings.Count(key.Text(), `"save":1`) {
		require.True(t, key.Scan(), "the key's stream ended")
	}
	s["the key"].Do("PUT", "/api/v1/targets/zz/end", `{"state":"locked"}`).Expect(200)
	for _, lines := range others {
		assert.Regexp(t, `^event: target\ndata: {"kind":"zz".*\n$`, readEvents(t, lines))
	}
	s["the key"].Do("PUT", "/api/v1/targets/zz/end", `{"state":"open"}`).Expect(200)
}

func readsThatDiffer(t *testing.T, before, after site, caller string) []string {
	differ := map[string]bool{}
	for _, r := range slices.Concat(routes, probes) {
		for _, url := range r.urls() {
			if r.method == "GET" && before.see(t, caller, r, url) != after.see(t, caller, r, url) {
				differ[r.String()] = true
			}
		}
	}
	return slices.Collect(maps.Keys(differ))
}

// walkAsOutsiders checks that both sites answer every request alike. It names the routes
// that it has tried in earnest: those that served an outsider, or are closed to all of them.
func walkAsOutsiders(t *testing.T, before, after site) []string {
	walked := map[string]bool{}
	for _, r := range slices.Concat(routes, probes) {
		for _, url := range r.urls() {
			for _, caller := range outsiders {
				want, got := before.see(t, caller, r, url), after.see(t, caller, r, url)
				// Each site flushes buffered likes and brings its rankings up to date in its own time.
				lags := r.method == "GET" && (strings.HasPrefix(url, "/api/v1/members/bob/") || r.mark == rankings)
				for end := time.Now().Add(apptest.Patience); lags && want != got && time.Now().Before(end); time.Sleep(poll) {
					want, got = before.see(t, caller, r, url), after.see(t, caller, r, url)
				}
				assert.Equal(t, want, got, "%s %s by %s", r.method, url, caller)
				if got[0] == '2' || r.mark == backend {
					walked[r.String()] = true
				}
			}
		}
	}
	return slices.Collect(maps.Keys(walked))
}
