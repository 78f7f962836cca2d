package service

import (
	"log/slog"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

const (
	patience = 30 * time.Second
	tick     = 10 * time.Millisecond
)

var (
	durable  = repository.Mode{}
	buffered = repository.Mode{LikesBuffered: true, ViewsBuffered: true}
)

func board(id string) repository.Target { return repository.Target{Kind: repository.Board, ID: id} }

// world is one test's database and Redis.
type world struct {
	*testing.T
	url    string
	sql    *sqlx.DB
	server *stack.Redis
	redis  *redis.Client
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, stacktest.Database(t))
}

func worldOn(t *testing.T, url string) *world {
	w := &world{T: t, url: url, server: stacktest.Redis(t, `save ""`), sql: sqlx.MustOpen("postgres", url)}
	w.redis = stacktest.RedisClient(t, w.server)
	t.Cleanup(func() { _ = w.sql.Close() })
	return w
}

// node is a Service in a world. It flushes only when told to, unless its config is changed.
type node struct {
	*Service
	t    *testing.T
	stop func()
}

func (w *world) start(mode repository.Mode, changes ...func(*Config)) node {
	config := Config{Mode: mode, LockWait: patience, LockLease: patience, FlushInterval: time.Hour, IdleExpiry: time.Hour}
	for _, change := range changes {
		change(&config)
	}
	db, err := repository.OpenPostgres(w.Context(), w.url, config.LockLease)
	require.NoError(w, err)
	_, err = db.Migrate(w.Context())
	require.NoError(w, err)
	store, err := repository.OpenRedis(w.server.URL(), "likelock")
	require.NoError(w, err)
	locker := lock.New(store.Client)
	s, err := Start(w.Context(), db, store, locker, config, slog.New(slog.NewTextHandler(w.Output(), nil)))
	require.NoError(w, err)

	stop := sync.OnceFunc(func() {
		s.Stop()
		locker.Close()
		store.Close()
		db.Close()
	})
	w.Cleanup(stop)
	return node{Service: s, t: w.T, stop: stop}
}

// rewindRedis crashes Redis, and starts it from its last snapshot.
func (w *world) rewindRedis(nodes ...node) {
	w.server.Kill()
	require.NoError(w, w.server.Start(w.Context()))
	for _, n := range nodes {
		// A probe that failed during the restart may still be about to trip the breaker.
		time.Sleep(probeInterval / 5)
		require.Eventually(w, func() bool { return n.Breaker.Err() == nil && n.Breaker.probe(w.Context()) == nil }, patience, tick)
	}
}

func (w *world) snapshotRedis() { require.NoError(w, w.redis.Save(w.Context()).Err()) }

func (w *world) emptyRedis() { require.NoError(w, w.redis.FlushAll(w.Context()).Err()) }

// holdRow keeps a board's row locked, as another program would, until the returned function is called.
func (w *world) holdRow(pattern string) (release func()) {
	tx := w.sql.MustBegin()
	tx.MustExec(`SELECT FROM likelock.boards WHERE id LIKE $1 FOR UPDATE`, pattern)
	release = func() { _ = tx.Rollback() }
	w.Cleanup(release)
	return release
}

// stored is a board's likes and views in PostgreSQL. It checks the count against the like rows.
func (w *world) stored(id string) [2]int64 {
	var likes, views, rows int64
	require.NoError(w, w.sql.QueryRow(`
		SELECT like_count, view_count, (SELECT count(*) FROM likelock.board_likes WHERE board_id = id)
		FROM likelock.boards WHERE id = $1`, id).Scan(&likes, &views, &rows))
	assert.Equal(w, rows, likes, "like rows of %s against its count", id)
	return [2]int64{likes, views}
}

func (n node) try(w Write) (Result, error) {
	if w.Deadline.IsZero() {
		w.Deadline = time.Now().Add(patience)
	}
	return n.Write(n.t.Context(), w)
}

func (n node) write(w Write) Result {
	result, err := n.try(w)
	assert.NoError(n.t, err)
	return result
}

func (n node) like(id, member string) Result {
	return n.write(Write{Target: board(id), Member: member, Effect: repository.Like, Create: true})
}

func (n node) view(id string) Result {
	return n.write(Write{Target: board(id), View: true, Create: true})
}

// add gives a board a like and a view from each of the members numbered from to to-1, all at once.
func (n node) add(id string, from, to int) {
	var all sync.WaitGroup
	for i := from; i < to; i++ {
		all.Go(func() {
			n.like(id, "m"+strconv.Itoa(i))
			n.view(id)
		})
	}
	all.Wait()
}

// counts is a board's likes and views as the API gives them.
func (n node) counts(id string) [2]int64 {
	state, err := n.Get(n.t.Context(), board(id), "")
	require.NoError(n.t, err)
	return [2]int64{state.Likes, state.Views}
}

func (n node) flush() { require.NoError(n.t, n.Flush(n.t.Context())) }

// seal is the first step of a flush.
func (n node) seal(id string) []repository.Seal {
	seals := n.cache.Seal(n.t.Context(), repository.Board, []string{id}, newVersion())
	require.NoError(n.t, seals[0].Err)
	return seals
}

// commit is the second step of a flush.
func (n node) commit(seals []repository.Seal) []repository.Seal {
	saved, _, err := n.save(n.t.Context(), repository.Board, seals)
	require.NoError(n.t, err)
	return saved
}

func both(n int64) [2]int64 { return [2]int64{n, n} }
