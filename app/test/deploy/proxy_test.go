//go:build deploy

package deploy

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

// startProxy runs a proxy with its shipped configuration in front of two servers' URLs.
type startProxy func(t *testing.T, one, two string) apptest.Client

func eachProxy(t *testing.T, test func(*testing.T, startProxy)) {
	t.Parallel()
	for name, start := range map[string]startProxy{"haproxy": startHAProxy, "nginx": startNginx} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

func hostOf(url string) string { return strings.TrimPrefix(url, "http://") }

func startHAProxy(t *testing.T, one, two string) apptest.Client {
	addr := stacktest.Port(t).Addr()
	config := adapted(t, "haproxy.cfg", "bind :8080", "bind "+addr, "likelock1:8080", hostOf(one), "likelock2:8080", hostOf(two),
		// No name is left to look up, and the limit of open files may be low.
		"parse-resolv-conf", "nameserver unused "+stacktest.Port(t).Addr(), "maxconn 24000", "maxconn 200")
	stacktest.Listening(t, stacktest.Command(t, "haproxy", "-db", "-dW", "-f", save(t, "haproxy.cfg", config)), addr)
	return apptest.NewClient(t, "http://"+addr)
}

const nginxMain = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
	client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
	%s
}`

func startNginx(t *testing.T, one, two string) apptest.Client {
	addr := stacktest.Port(t).Addr()
	config := save(t, "nginx.conf", fmt.Sprintf(nginxMain,
		adapted(t, "nginx.conf", "listen 8080", "listen "+addr, "likelock1:8080", hostOf(one), "likelock2:8080", hostOf(two))))
	stacktest.Listening(t, stacktest.Command(t, "nginx", "-p", filepath.Dir(config), "-c", config), addr)
	return apptest.NewClient(t, "http://"+addr)
}

// beforeMocks puts a proxy in front of two mock servers, which name themselves in the header Server-Number.
func beforeMocks(t *testing.T, start startProxy, handle http.HandlerFunc) apptest.Client {
	var urls [2]string
	for i := range urls {
		mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Server-Number", strconv.Itoa(i))
			if r.URL.Path != "/readyz" {
				handle(w, r)
			}
		}))
		t.Cleanup(mock.Close)
		urls[i] = mock.URL
	}
	return start(t, urls[0], urls[1])
}

func TestATargetsWritesGoToOneServerAndItsReadsToAll(t *testing.T) {
	eachProxy(t, func(t *testing.T, start startProxy) {
		proxy := beforeMocks(t, start, func(_ http.ResponseWriter, r *http.Request) {
			assert.Regexp(t, `^192\.0\.2\.7, ?127\.0\.0\.1$`, strings.Join(r.Header["X-Forwarded-For"], ","))
		}).With("X-Forwarded-For", "192.0.2.7")
		serversOf := func(id int, requests ...string) map[string]bool {
			servers := map[string]bool{}
			for _, request := range requests {
				method, path, _ := strings.Cut(fmt.Sprintf(request, id), " ")
				servers[proxy.Do(method, "/api/v1"+path, nil).Expect(200).Header.Get("Server-Number")] = true
			}
			return servers
		}
		for _, writes := range [][]string{
			{"PUT /boards/%d", "PUT /boards/%d/like?member_id=ann", "POST /boards/%d/views", "DELETE /targets/board/%d/reactions/like"},
			{"DELETE /comments/%d?x=1", "POST /comments/%d/like/toggle", "PUT /targets/comment/%d/reactions/up"},
			{"PUT /targets/photo/a%%2F%d", "POST /targets/photo/a%%2F%d/views", "PUT /targets/photo/a%%2F%d/reactions/love"},
		} {
			targets := map[string]int{}
			for id := range 60 {
				servers := serversOf(id, writes...)
				require.Len(t, servers, 1, "%q for %d", writes, id)
				for server := range servers {
					targets[server]++
				}
			}
			assert.Greater(t, min(targets["0"], targets["1"]), 5, "the targets of %q are spread as %v", writes, targets)
		}

		assert.Len(t, serversOf(15, strings.Split(strings.Repeat(",GET /boards/%d", 40)[1:], ",")...), 2)
	})
}

func TestAWriteThatAServerReceivedIsNeverSentAgain(t *testing.T) {
	eachProxy(t, func(t *testing.T, start startProxy) {
		var received atomic.Int32
		proxy := beforeMocks(t, start, func(http.ResponseWriter, *http.Request) {
			received.Add(1)
			panic(http.ErrAbortHandler)
		})
		reply := proxy.Do("PUT", "/api/v1/boards/15/like", nil)
		assert.Contains(t, []int{502, 504}, reply.Status, reply)
		assert.EqualValues(t, 1, received.Load())
	})
}

func TestLikesStreamsAndLargeRequestsPassTheProxy(t *testing.T) {
	eachProxy(t, func(t *testing.T, start startProxy) {
		stores := apptest.NewStores(t)
		one := apptest.Serve(t, stores)
		proxy := start(t, one.URL, apptest.Serve(t, stores).URL)
		board := proxy.Create(apptest.Board("news/15 é"))

		response, err := proxy.Open(t.Context(), "GET", "/api/v1/events?board=news%2F15%20%C3%A9", nil)
		require.NoError(t, err)
		defer response.Body.Close()
		// A proxy that buffered would hold these few bytes until the client's patience ran out.
		lines := bufio.NewScanner(response.Body)
		await := func(text string) {
			for found := false; !found; found = strings.Contains(lines.Text(), text) {
				require.True(t, lines.Scan(), "the stream ended without %s: %v", text, lines.Err())
			}
		}
		await(`"like_count":0`)
		apptest.Concurrently(50, 10, func(i int) apptest.LikeState { return proxy.Like(board, strconv.Itoa(i)) })
		await(`"like_count":50`)
		assert.Equal(t, 50, one.Read(board).LikeCount)

		var query strings.Builder
		for i := range 200 {
			fmt.Fprintf(&query, "&board=%0100d", i)
		}
		proxy.Get("/api/v1/counts?" + query.String()[1:]).Expect(200)
		const batch = `{"writes":[{"action":"view","target":"board:news/15 é"}]}`
		proxy.Do("POST", "/api/v1/batch", strings.Repeat(" ", 1<<20-len(batch))+batch).Expect(200)
		assert.Equal(t, 1, one.Read(board).ViewCount)
	})
}

func TestAServerThatIsGoneCostsNoRequest(t *testing.T) {
	eachProxy(t, func(t *testing.T, start startProxy) {
		stores := apptest.NewStores(t)
		one, two := apptest.Serve(t, stores, "--auto-create", "--shutdown-delay=4s"), apptest.Serve(t, stores, "--auto-create")
		proxy := start(t, one.URL, two.URL)

		// Each toggle is by a new member, so one that was sent twice would leave no like.
		var sent atomic.Int32
		var stopped atomic.Bool
		done := make(chan struct{})
		go func() {
			defer close(done)
			apptest.Concurrently(4, 4, func(int) bool {
				for ; !stopped.Load() && !t.Failed(); time.Sleep(10 * time.Millisecond) {
					n := sent.Add(1)
					assert.True(t, proxy.Toggle(apptest.Board(fmt.Sprint("news/", n%40)), fmt.Sprint(n)).Liked)
				}
				return true
			})
		}()
		awaitMore := func() {
			before := sent.Load()
			assert.Eventually(t, func() bool { return sent.Load() > before+80 || t.Failed() }, apptest.Patience, poll)
		}
		awaitMore()
		assert.Zero(t, one.Stop().Status)
		awaitMore()
		stopped.Store(true)
		<-done

		var likes int32
		require.NoError(t, stores.DB(t).Get(&likes, `SELECT sum(like_count) FROM likelock.boards`))
		assert.Equal(t, sent.Load(), likes)
	})
}
