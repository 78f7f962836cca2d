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
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/write"
	"github.com/likelock/likelock/service/write/relay"
)

func TestMain(m *testing.M) { os.Exit(stacktest.Run(m)) }

const patience, tick = servicetest.Patience, servicetest.Tick

var (
	durable  = model.Mode{}
	buffered = model.Mode{LikesBuffered: true, ViewsBuffered: true}

	board, both = servicetest.Board, servicetest.Both
)

func boards(ids ...string) []model.Target { return model.Board.Targets(ids) }

// likeChange is the change that one member's write makes to a board.
func likeChange(id, member string, effect model.Effect) *model.Change {
	change := &model.Change{Target: board(id)}
	change.Add(member, model.ReactionChange{Name: model.Like, Effect: effect})
	return change
}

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
	*moderation.Moderator
	servicetest.Client

	t       *testing.T
	mode    model.StoredMode
	targets *targets.Service
	stop    func()
}

type settings struct {
	FlushInterval, IdleExpiry time.Duration
	editWait                  time.Duration
	hook                      redis.Hook
}

func (w *world) start(wanted model.Mode, changes ...func(*settings)) node {
	config := settings{FlushInterval: time.Hour, IdleExpiry: time.Hour, editWait: patience}
	for _, change := range changes {
		change(&config)
	}
	log := slog.New(slog.NewTextHandler(w.Output(), nil))
	client, err := redisx.Open(w.server.URL(), "likelock")
	require.NoError(w, err)
	if config.hook != nil {
		client.AddHook(config.hook)
	}
	breaker, err := limit.StartBreaker(w.Context(), client, limit.Buffering, log)
	require.NoError(w, err)
	breaker.Stop() // It stays closed, so a test need not wait for it after restarting Redis.
	windows := limit.StartWindows(redisstore.NewLimits(client), breaker, slog.New(slog.DiscardHandler))
	joining := JoinConfig{Mode: wanted, RedisPrefix: "likelock", OnRewind: func() {}}
	membership, err := Join(w.Context(), postgres.NewMode(w.DB), joining, log)
	require.NoError(w, err)

	n := node{t: w.T, mode: membership.Mode}
	db := postgres.NewTargets(w.DB, n.mode.Epoch)
	limits := Config{Mode: n.mode, LockWait: patience, LockLease: patience, IdleExpiry: config.IdleExpiry}
	n.Buffer = New(db, redisstore.NewCopies(client, n.mode.Epoch), limits, log)
	chores := n.Start()
	flushes := StartFlushes(FlushConfig{Sources: []FlushSource{n.Buffer}, Interval: config.FlushInterval, Backlog: n.Backlog()}, log)

	var buffer targets.Buffer = n.Buffer
	if wanted == durable {
		buffer = targets.NoBuffer{}
	}
	kinds, err := targets.LoadKinds(w.Context(), postgres.NewKinds(w.DB), patience, buffer)
	require.NoError(w, err)
	bans, err := moderation.StartBans(w.Context(), postgres.NewBans(w.DB), moderation.BanConfig{}, log)
	require.NoError(w, err)
	editor := targets.NewEditor(db, config.editWait, buffer)
	n.targets = targets.New(db, kinds, editor, buffer)
	n.Moderator = moderation.Start(moderation.Config{Voids: postgres.NewVoids(w.DB), LockWait: config.editWait, Store: db, Editor: editor, Buffer: buffer, Kinds: kinds, Bans: bans}, log)

	// A snapshot of Redis may bring a lock back, so its lease is short.
	locker := lock.New(client.UniversalClient, lock.WithLease(time.Second), lock.WithPrefix(client.Keys.LockPrefix()))
	writer := write.Start(write.Config{
		Store: db, Buffer: buffer, Targets: n.targets, Kinds: kinds, Bans: bans, Windows: windows, Breaker: breaker,
		Locker: locker, LockKey: client.Keys.Lock, LockWait: patience, AutoCreate: true,
		Relay: relay.Config{Channels: redisstore.NewRelayChannels(client), Scope: func() string { return "" }},
	}, log)
	n.Client = servicetest.Client{T: w.T, Apply: writer.Apply}
	n.stop = sync.OnceFunc(func() {
		writer.Stop()
		n.Stop()
		bans.Stop()
		chores.Stop()
		flushes.Stop()
		windows.Stop()
		membership.Leave()
		locker.Close()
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

func (n node) Get(ctx context.Context, target model.Target, member string) (model.Snapshot, error) {
	return n.targets.Get(ctx, target, model.Caller{Member: member}, model.LikesPart|model.ViewsPart)
}

// create makes a target that does not exist yet. parent may be the zero Target.
func (n node) create(target, parent model.Target) {
	_, created, err := n.targets.Put(n.t.Context(), target, model.Patch{Parent: &parent}, "", model.LikesPart|model.ViewsPart)
	require.NoError(n.t, err)
	require.True(n.t, created)
}

// counts is a board's likes and views as the API gives them.
func (n node) counts(id string) [2]int64 {
	state, err := n.Get(n.t.Context(), board(id), "")
	require.NoError(n.t, err)
	return [2]int64{state.Counts[model.Like], state.Views}
}

func (n node) flush() { require.NoError(n.t, n.Flush(n.t.Context())) }

// seal is the first step of a flush.
func (n node) seal(id string) []redisstore.Seal {
	seals := n.redis.Seal(n.t.Context(), boards(id), redisstore.NewVersion())
	require.NoError(n.t, seals[0].Err)
	return seals
}

// commitSeals is the second step of a flush.
func (n node) commitSeals(seals []redisstore.Seal) []redisstore.Seal {
	saved, _, err := n.save(n.t.Context(), seals)
	require.NoError(n.t, err)
	return saved
}
