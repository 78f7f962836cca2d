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
	banrepo "github.com/likelock/likelock/repository/ban"
	bufferrepo "github.com/likelock/likelock/repository/buffer"
	guardrepo "github.com/likelock/likelock/repository/guard"
	kindsrepo "github.com/likelock/likelock/repository/kinds"
	likesrepo "github.com/likelock/likelock/repository/likes"
	moderepo "github.com/likelock/likelock/repository/mode"
	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/ban"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/kinds"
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
	*likes.Targets
	*likes.Eraser
	servicetest.Client

	t           *testing.T
	mode        model.StoredMode
	redisBuffer *bufferrepo.Buffer
	store       *Store
	reader      *likes.Reader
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
	breaker.Stop() // It stays closed, so a test need not wait for it after restarting Redis.
	windows := guard.StartWindows(guardrepo.New(client), breaker, slog.New(slog.DiscardHandler))
	membership, err := mode.Join(w.Context(), moderepo.New(w.DB), mode.Config{Mode: wanted, RedisPrefix: "likelock"}, log)
	require.NoError(w, err)

	n := node{t: w.T, mode: membership.Mode, redisBuffer: bufferrepo.New(client, membership.Mode.Epoch)}
	db := likesrepo.New(w.DB, n.mode.Epoch)
	n.Buffer = New(db, n.redisBuffer, Config{Mode: n.mode, LockWait: patience, LockLease: patience, IdleExpiry: config.IdleExpiry}, log)
	n.store = n.StartStore()
	reader := n.NewReader(db.Read)
	editor, pending := n.Editor, likes.Pending(n.Buffer)
	if wanted == durable {
		editor, pending = edit.NewEditor(db, patience, edit.NoCopies), nil
	}
	registry, err := kinds.Load(w.Context(), kindsrepo.New(w.DB))
	require.NoError(w, err)
	bans, err := ban.Start(w.Context(), banrepo.New(w.DB), ban.Config{}, log)
	require.NoError(w, err)
	n.reader = likes.NewReader(reader.Read, reader.ReadLikes, registry)
	n.Targets, n.Eraser = likes.NewTargets(editor, n.reader), likes.NewEraser(db, editor, windows, bans, pending)
	n.lister = likes.NewLister(db, n.reader)
	flushes := flush.Start(flush.Config{Sources: []flush.Source{n.Buffer}, Interval: config.FlushInterval, Backlog: n.Backlog()}, log)

	writer := likes.NewWriter(likes.Stores{Durable: db, Buffered: n.store}, n.reader, bans, breaker, likes.WriteConfig{Mode: wanted, AutoCreate: true})
	n.Client = servicetest.Client{T: w.T, Write: func(ctx context.Context, write servicetest.Write) (commit.Result, error) {
		r := likes.Request{
			Caller: model.Caller{Member: write.Member, Backend: write.Create}, Target: write.Target,
			Reaction: model.LikeName, Effect: write.Effect, Deadline: write.Deadline,
		}
		if write.View {
			r.Reaction, r.Extent = "", likes.LikesAndViews
		}
		writer.Write(ctx, &r)
		return r.Result, r.Result.Err
	}}
	n.stop = sync.OnceFunc(func() {
		writer.Stop()
		bans.Stop()
		n.store.Stop()
		flushes.Stop()
		windows.Stop()
		membership.Leave()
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

func (n node) Get(ctx context.Context, target model.Target, member string) (model.State, error) {
	return n.reader.Get(ctx, target, model.Caller{Member: member}, likes.LikesAndViews)
}

func (n node) Put(ctx context.Context, target model.Target, board *string, member string) (model.State, bool, error) {
	return n.Targets.Put(ctx, target, likes.Patch{Board: board}, model.Caller{Member: member}, likes.LikesAndViews)
}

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
