package buffer

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
	bufferrepo "github.com/likelock/likelock/repository/buffer"
	guardrepo "github.com/likelock/likelock/repository/guard"
	likesrepo "github.com/likelock/likelock/repository/likes"
	moderepo "github.com/likelock/likelock/repository/mode"
	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/mode"
	"github.com/likelock/likelock/service/model"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

const patience, tick = servicetest.Patience, servicetest.Tick

var (
	durable  = model.Mode{}
	buffered = model.Mode{LikesBuffered: true, ViewsBuffered: true}

	board, both = servicetest.Board, servicetest.Both
)

// world is one test's database and Redis.
type world struct {
	*testing.T
	*servicetest.Database
	server *stack.Redis
	redis  *redis.Client
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, stacktest.Database(t))
}

func worldOn(t *testing.T, url string) *world {
	w := &world{T: t, Database: servicetest.Open(t, url), server: stacktest.Redis(t, `save ""`)}
	w.redis = stacktest.RedisClient(t, w.server)
	return w
}

// node is the parts of one server. It flushes only when told to, unless its settings are changed.
type node struct {
	*Buffer
	*likes.Reader
	*likes.Targets
	*likes.Eraser
	servicetest.Client

	t           *testing.T
	mode        model.StoredMode
	redisBuffer *bufferrepo.Buffer
	store       *Store
	lister      *likes.Lister
	stop        func()
}

type settings struct {
	FlushInterval, IdleExpiry time.Duration
	hook                      redis.Hook
}

func (w *world) start(wanted model.Mode, changes ...func(*settings)) node {
	config := settings{FlushInterval: time.Hour, IdleExpiry: time.Hour}
	for _, change := range changes {
		change(&config)
	}
	log := slog.New(slog.NewTextHandler(w.Output(), nil))
	client, err := redisx.Open(w.server.URL(), "likelock")
	require.NoError(w, err)
	if config.hook != nil {
		client.AddHook(config.hook)
	}
	breaker, err := guard.StartBreaker(w.Context(), client, guard.Buffering, log)
	require.NoError(w, err)
	windows := guard.StartWindows(guardrepo.New(client), breaker)
	membership, err := mode.Join(w.Context(), moderepo.New(w.DB), mode.Config{Mode: wanted, RedisPrefix: "likelock"}, log)
	require.NoError(w, err)

	n := node{t: w.T, mode: membership.Mode, redisBuffer: bufferrepo.New(client, membership.Mode.Epoch)}
	db := likesrepo.New(w.DB, n.mode.Epoch)
	n.Buffer = New(db, bufferrepo.NewDeletions(w.DB), n.redisBuffer, Config{Mode: n.mode, LockWait: patience, LockLease: patience, IdleExpiry: config.IdleExpiry}, log)
	n.store = n.StartStore()
	reader := n.NewReader(db.Read)
	likeStore, viewStore := n.store.ForMode(reader.ReadLikes)
	editor, pending := n.Editor, likes.Pending(n.Buffer)
	if wanted == durable {
		viewStore, editor, pending = db, edit.NewEditor(db, patience, edit.NoCopies), nil
	}
	n.Reader = likes.NewReader(reader.Read, reader.ReadLikes)
	n.Targets, n.Eraser, n.lister = likes.NewTargets(editor, n.Reader), likes.NewEraser(db, editor, windows, pending), likes.NewLister(db, n.Reader)
	flushes := flush.Start(flush.Config{Sources: []flush.Source{n.Buffer}, Interval: config.FlushInterval, Backlog: n.Backlog()}, log)

	slots := commit.NewSlots()
	start := func(kind model.Kind, store commit.Store) *commit.Committer {
		committer := commit.Start(kind, store, slots, func(int) {})
		w.Cleanup(committer.Stop)
		return committer
	}
	boardLikes, commentLikes, views := start(model.Board, likeStore), start(model.Comment, likeStore), start(model.Board, viewStore)
	if wanted.LikesBuffered == wanted.ViewsBuffered {
		views = boardLikes
	}
	n.Client = servicetest.Client{T: w.T, Write: func(ctx context.Context, write commit.Write) (commit.Result, error) {
		switch {
		case write.Target.Kind == model.Comment:
			return commentLikes.Write(ctx, write)
		case write.View:
			return views.Write(ctx, write)
		}
		return boardLikes.Write(ctx, write)
	}}
	n.stop = sync.OnceFunc(func() {
		n.store.Stop()
		flushes.Stop()
		windows.Stop()
		membership.Leave()
		breaker.Stop()
		_ = client.Close()
	})
	w.Cleanup(n.stop)
	return n
}

// rewindRedis crashes Redis, and starts it from its last snapshot.
func (w *world) rewindRedis() {
	w.server.Kill()
	require.NoError(w, w.server.Start(w.Context()))
}

func (w *world) snapshotRedis() { require.NoError(w, w.redis.Save(w.Context()).Err()) }

func (w *world) emptyRedis() { require.NoError(w, w.redis.FlushAll(w.Context()).Err()) }

// counts is a board's likes and views as the API gives them.
func (n node) counts(id string) [2]int64 {
	state, err := n.Get(n.t.Context(), board(id), "")
	require.NoError(n.t, err)
	return [2]int64{state.Likes, state.Views}
}

func (n node) flush() { require.NoError(n.t, n.Flush(n.t.Context())) }

// seal is the first step of a flush.
func (n node) seal(id string) []bufferrepo.Seal {
	seals := n.redisBuffer.Seal(n.t.Context(), model.Board, []string{id}, bufferrepo.NewVersion())
	require.NoError(n.t, seals[0].Err)
	return seals
}

// commitSeals is the second step of a flush.
func (n node) commitSeals(seals []bufferrepo.Seal) []bufferrepo.Seal {
	saved, _, err := n.save(n.t.Context(), model.Board, seals)
	require.NoError(n.t, err)
	return saved
}
