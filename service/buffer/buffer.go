// Package buffer is buffered mode: it counts likes and views in Redis, and
// writes them to PostgreSQL later, exactly once.
//
// The first write to a target loads a copy of it into Redis. Writes change the
// copy, and append to its log of unflushed changes. The target's row holds a
// version. A copy "continues" the row if its log applies to that version,
// so that the row plus the log is the target as it stands. The row then changes
// in one of two ways.
//
// A flush seals the start of the log, which means setting it aside under a new
// version. It replays that part if the row is still at the old version, and
// drops it from Redis after the commit. A row that is at the new version already
// has it. So a flush can crash at any step, or race another, and double nothing.
//
// An edit does everything else: load, delete, move, erase, import and repair. It
// locks the row and claims the copy, which closes that to writes. It replays as
// much of the log as the row lacks, and gives the row a new version. That shuts
// out any flush still in flight, and any older copy that Redis may come back
// with. After the commit it drops or refills the copy, if its claim still stands.
//
// A copy that does not continue its row shows that one store has gone back in
// time, and versions have an order that tells which. If Redis has, the log may
// have been saved already, and is dropped. If PostgreSQL has, it lacks the whole
// log, which is replayed. Either way the row is then the truth.
//
// It is not for other programs to import.
package buffer

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// Config is the settings of buffered mode.
type Config struct {
	Mode model.StoredMode
	// LockWait is how long an edit waits for a target, and LockLease how long its claim outlives it.
	LockWait, LockLease time.Duration
	// IdleExpiry is how long a flushed copy stays in Redis without a change. Zero is for ever.
	IdleExpiry time.Duration
	// OnRewind, unless nil, is told how many copies were found newer than their
	// rows. OnStale is told how many were older, and had their logs dropped.
	OnRewind, OnStale func(copies int)
}

// Buffer is the copies in Redis, and all that is done with them. It implements targets.Buffer.
type Buffer struct {
	config Config
	db     *postgres.Targets
	redis  *redisstore.Copies
	editor *targets.Editor
	log    *slog.Logger

	// largeLoads and lateReleases wait for the goroutines of Start.
	largeLoads   chan func(context.Context) error
	lateReleases chan release

	mu sync.Mutex
	// noRoom has the targets that did not fit in Redis lately.
	noRoom map[model.Target]refusal
}

// New returns the buffer between db and redis.
func New(db *postgres.Targets, redis *redisstore.Copies, config Config, log *slog.Logger) *Buffer {
	if config.OnRewind == nil {
		config.OnRewind = func(int) {}
	}
	if config.OnStale == nil {
		config.OnStale = func(int) {}
	}
	b := &Buffer{
		config: config, db: db, redis: redis, log: log,
		largeLoads: make(chan func(context.Context) error, maxLargeLoads), noRoom: map[model.Target]refusal{},
		lateReleases: make(chan release, maxLateReleases),
	}
	b.editor = targets.NewEditor(db, config.LockWait, b)
	return b
}

// Start loads large targets, and ends the claims that Redis could not be told of, until the
// group is stopped. A process that takes writes needs it.
func (b *Buffer) Start() *background.Group {
	running := background.NewGroup()
	for range largeLoaders {
		running.Go(b.loadLarge)
	}
	running.Every(releasePause, b.retryReleases)
	return running
}

// Holds is the parts of a kind's targets that are counted in Redis.
func (b *Buffer) Holds(kind model.Kind) model.Parts { return b.config.Mode.Holds(kind) }

// Backlog receives when so much is pending that it should be flushed early.
func (b *Buffer) Backlog() <-chan struct{} { return b.redis.Backlog() }
