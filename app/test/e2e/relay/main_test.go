// Package relay_test has several servers write to one target, so that the one
// which holds its lock commits for the others.
package relay_test

import (
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

var board = apptest.Board("15")

type server struct {
	*apptest.Server
	metrics apptest.Client
}

// serve starts n servers, and creates the board.
func serve(t *testing.T, stores apptest.Stores, n int, flags ...string) []server {
	t.Helper()
	servers := make([]server, n)
	for i := range servers {
		servers[i] = start(t, stores, flags...)
	}
	servers[0].Create(board)
	return servers
}

func start(t *testing.T, stores apptest.Stores, flags ...string) server {
	t.Helper()
	addr := stacktest.Port(t).Addr()
	return server{apptest.Serve(t, stores, append(flags, "--metrics-listen", addr)...), apptest.NewClient(t, "http://"+addr)}
}

// count is the value of a series, such as `name{label="value"}`.
func (s server) count(series string) int {
	_, rest, _ := strings.Cut(string(s.metrics.Get("/metrics").Expect(http.StatusOK).Body), "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(text, 64) // A test that waits for a missing series fails.
	return int(value)
}

func (s server) relayed(outcome string) int {
	return s.count(`likelock_relayed_writes_total{outcome="` + outcome + `"}`)
}

// awaitHolder waits until one of servers has taken 100 more writes from the others, and gives its index.
func awaitHolder(t *testing.T, servers []server) (holder int) {
	t.Helper()
	before := make([]int, len(servers))
	for i, s := range servers {
		before[i] = s.relayed("taken")
	}
	apptest.Until(t, "a server commits for the others", func() bool {
		for holder = range servers {
			if servers[holder].relayed("taken") >= before[holder]+100 {
				return true
			}
		}
		return false
	})
	return holder
}

// toggle is one request of a load. Its member sends no other, so the member
// likes the board if and only if it was applied exactly once.
type toggle struct {
	server int
	member string
	began  time.Time
	reply  apptest.Reply
}

// load is clients that keep toggling on each server.
type load struct {
	t       *testing.T
	clients sync.WaitGroup
	members atomic.Int64
	// acknowledged counts the toggles that got 200.
	acknowledged atomic.Int64
	stopped      atomic.Bool
	// running counts each server's clients that have not left.
	running []atomic.Int64

	mu      sync.Mutex
	toggles []toggle
}

// memberPrefix starts the ids of the members who toggle through a server.
func memberPrefix(server int) string { return "via-" + strconv.Itoa(server) + "-" }

func startLoad(t *testing.T, servers []server) *load {
	const clientsEach = 6
	l := &load{t: t, running: make([]atomic.Int64, len(servers))}
	for i := range clientsEach * len(servers) {
		running := &l.running[i%len(servers)]
		running.Add(1)
		l.clients.Go(func() {
			defer running.Add(-1)
			// A client leaves when its server has gone.
			for gone := false; !gone && !l.stopped.Load(); {
				next := toggle{server: i % len(servers), began: time.Now()}
				next.member = memberPrefix(next.server) + strconv.FormatInt(l.members.Add(1), 10)
				next.reply = servers[next.server].As(next.member).Do(http.MethodPost, board.Path("/like/toggle"), nil)
				if gone = next.reply.Err != nil; next.reply.Status == http.StatusOK {
					l.acknowledged.Add(1)
				}
				l.mu.Lock()
				l.toggles = append(l.toggles, next)
				l.mu.Unlock()
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.clients.Wait()
}

// awaitMore waits for 100 more toggles to succeed.
func (l *load) awaitMore() {
	l.t.Helper()
	before := l.acknowledged.Load()
	apptest.Until(l.t, "toggles succeed", func() bool { return l.acknowledged.Load() >= before+100 })
}

// check ends the load, and compares its replies with the database. It gives the toggles that did not get 200.
func (l *load) check(stores apptest.Stores) (failed []toggle) {
	l.t.Helper()
	l.stop()
	var members []string
	require.NoError(l.t, stores.DB(l.t).Select(&members, `SELECT member_id FROM likelock.board_likes`))
	slices.Sort(members)
	counts := map[int]bool{}
	for _, toggle := range l.toggles {
		_, stored := slices.BinarySearch(members, toggle.member)
		if toggle.reply.Status != http.StatusOK {
			failed = append(failed, toggle)
			require.False(l.t, stored && toggle.reply.Status == http.StatusServiceUnavailable, "it was applied: %s", toggle.reply)
			continue
		}
		state := apptest.JSON[apptest.LikeState](toggle.reply)
		require.True(l.t, stored && state.Liked && state.Changed, "it was not applied exactly once: %s", toggle.reply)
		require.False(l.t, counts[state.LikeCount] || state.LikeCount > len(members), "its count is wrong: %s", toggle.reply)
		counts[state.LikeCount] = true
	}
	return failed
}

// expectOnlyUnknown checks that toggles failed only with 504, or for lack of their own server, and gives those with 504.
func expectOnlyUnknown(t *testing.T, failed []toggle, gone int) (unknown []toggle) {
	t.Helper()
	for _, toggle := range failed {
		if toggle.server != gone {
			toggle.reply.Problem(http.StatusGatewayTimeout, "outcome_unknown")
			unknown = append(unknown, toggle)
		}
	}
	assert.Less(t, len(unknown), 100, "writes were still sent to a holder that did not answer")
	return unknown
}
