package e2e

import (
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// mode is one way to run the servers. Clients must see the same behaviour in each.
type mode struct {
	name  string
	flags []string
	lags  bool // lists and SQL reads follow a write only after a flush
}

var (
	durable = mode{name: "durable"}
	modes   = []mode{
		durable,
		{name: "buffered", flags: []string{"--like-mode=buffered", "--view-mode=buffered", "--flush-interval=100ms"}, lags: true},
	}
	kinds = []string{"board", "comment"}
)

const pollInterval = 50 * time.Millisecond

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

// TestBehaviour runs the Test methods of suite. One that takes a kind runs for
// boards and for comments.
func TestBehaviour(t *testing.T) {
	t.Parallel()
	for _, mode := range modes {
		t.Run(mode.name, func(t *testing.T) {
			t.Parallel()
			shared := newSuite(t, mode, apptest.NewStores(t))
			for method := range reflect.TypeFor[suite]().Methods() {
				t.Run(strings.TrimPrefix(method.Name, "Test"), func(t *testing.T) {
					t.Parallel()
					switch test := method.Func.Interface().(type) {
					case func(suite, *testing.T):
						test(shared.in(t), t)
					case func(suite, *testing.T, string):
						shared.eachKind(t, test)
					default:
						t.Fatalf("%s has the wrong parameters", method.Name)
					}
				})
			}
		})
	}
}

// suite is two servers on the same stores, as one test sees them.
type suite struct {
	t        *testing.T
	mode     mode
	stores   apptest.Stores
	one, two apptest.Client
}

func newSuite(t *testing.T, mode mode, stores apptest.Stores, flags ...string) suite {
	t.Helper()
	flags = slices.Concat(mode.flags, flags)
	return suite{
		t: t, mode: mode, stores: stores,
		one: apptest.Serve(t, stores, flags...).Client,
		two: apptest.Serve(t, stores, flags...).Client,
	}
}

// in gives the same servers to a subtest.
func (s suite) in(t *testing.T) suite {
	s.t, s.one, s.two = t, s.one.For(t), s.two.For(t)
	return s
}

func (s suite) eachKind(t *testing.T, test func(suite, *testing.T, string)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(s.in(t), t, kind)
		})
	}
}

// server splits numbered requests evenly between the two.
func (s suite) server(i int) apptest.Client {
	if i%2 == 0 {
		return s.one
	}
	return s.two
}

var lastID atomic.Int64

// unique gives an id that no other test uses.
func unique(prefix string) string { return prefix + "-" + strconv.FormatInt(lastID.Add(1), 10) }

// unknown names a target that does not exist.
func unknown(kind string) apptest.Target { return apptest.Target{Kind: kind, ID: unique(kind)} }

func member(i int) string { return "member-" + strconv.Itoa(i) }

func (s suite) create(kind string) apptest.Target {
	s.t.Helper()
	return s.one.Create(unknown(kind))
}

// likeAll has members 0 to n-1 like target, over both servers.
func (s suite) likeAll(target apptest.Target, n, workers int) []apptest.LikeState {
	return apptest.Concurrently(n, workers, func(i int) apptest.LikeState {
		return s.server(i).Like(target, member(i))
	})
}

// settled checks a list or an SQL read: at once, or by polling in a mode that lags.
func (s suite) settled(check func(t assert.TestingT)) {
	s.t.Helper()
	if !s.mode.lags {
		check(s.t)
		return
	}
	require.EventuallyWithT(s.t, func(t *assert.CollectT) { check(t) }, apptest.Patience, pollInterval)
}

// expectLikes checks a target's count on both servers, and its count and rows in PostgreSQL.
func (s suite) expectLikes(target apptest.Target, want int) {
	s.t.Helper()
	assert.Equal(s.t, want, s.one.Read(target).LikeCount, "on the first server")
	assert.Equal(s.t, want, s.two.Read(target).LikeCount, "on the second server")

	query := strings.ReplaceAll(`
		SELECT like_count, (SELECT count(*) FROM likelock.KIND_likes WHERE KIND_id = t.id)
		FROM likelock.KINDs t WHERE id = $1`, "KIND", target.Kind)
	db := s.stores.DB(s.t)
	defer db.Close()
	s.settled(func(t assert.TestingT) {
		var count, rows int
		assert.NoError(t, db.QueryRowContext(s.t.Context(), query, target.ID).Scan(&count, &rows))
		assert.Equal(t, want, count, "like_count in PostgreSQL")
		assert.Equal(t, want, rows, "like rows in PostgreSQL")
	})
}

// expectEachCountOnce checks that the replies hold the counts 1 to n.
func expectEachCountOnce(t *testing.T, counts []int) {
	t.Helper()
	for i, count := range slices.Sorted(slices.Values(counts)) {
		require.Equal(t, i+1, count, "the replies' counts, in order")
	}
}

// pluck gives one field of each item.
func pluck[T, F any](items []T, field func(T) F) []F {
	fields := make([]F, len(items))
	for i, item := range items {
		fields[i] = field(item)
	}
	return fields
}

func likeCounts(replies []apptest.LikeState) []int {
	return pluck(replies, func(reply apptest.LikeState) int { return reply.LikeCount })
}
