package app

import (
	"context"
	"log/slog"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
	"github.com/likelock/likelock/service/targets"
)

// storage is the parts that both a server and a command need in order to change
// stored data. None of them runs in the background.
type storage struct {
	targets *postgres.Targets
	editor  *targets.Editor
	// lagging runs the reads that a standby may serve. Only a server has it.
	lagging pg.Querier
	// buffer is nil in durable mode.
	buffer *buffer.Buffer
	// searches is nil for a command that was given no Redis.
	searches *search.Flusher
	// identity names the database and the epoch of the mode. It is nil for a command.
	identity func() string
	// rewinds counts the times that PostgreSQL has gone back under this server. It is nil for a command.
	rewinds func() int64
	// checkOwner fails if what waits in Redis is another site's.
	checkOwner func(context.Context) error
}

// newStorage builds those parts for the mode in force. redis may be nil if that is durable.
func newStorage(db *pg.DB, redis *redisx.Client, stored model.StoredMode, config buffer.Config, monitor monitor, log *slog.Logger) storage {
	s := storage{targets: postgres.NewTargets(db, stored.Epoch)}
	if stored.UsesBuffer() {
		config.Mode = stored
		config.OnRewind, config.OnStale = func(copies int) { monitor.rewound("targets", copies) }, monitor.onStale
		s.buffer = buffer.New(s.targets, redisstore.NewCopies(redis, stored.Epoch), config, log)
	}
	s.editor = targets.NewEditor(s.targets, config.LockWait, s.bufferOrNone())
	if redis != nil {
		s.searches = search.NewFlusher(postgres.NewSearches(db), redisstore.NewSearches(redis), func() { monitor.rewound("searches", 1) }, log)
	}
	return s
}

// bufferOrNone is the buffer as the other services see it.
func (s storage) bufferOrNone() targets.Buffer {
	if s.buffer == nil {
		return targets.NoBuffer{}
	}
	return s.buffer
}

// pending lists the parts that may have changes in Redis which PostgreSQL lacks.
func (s storage) pending() (sources []buffer.FlushSource) {
	if s.buffer != nil {
		sources = append(sources, buffer.CheckedSource{FlushSource: s.buffer, Check: s.checkOwner})
	}
	if s.searches != nil {
		sources = append(sources, buffer.CheckedSource{FlushSource: s.searches, Check: s.checkOwner})
	}
	return sources
}

// flushConfig is a server's schedule of flushes. Those of searches alone are too small to be worth a lock.
func (s storage) flushConfig(interval time.Duration, locker *lock.Locker, keys redisx.Keys) buffer.FlushConfig {
	config := buffer.FlushConfig{Sources: s.pending(), Interval: interval}
	if s.buffer != nil {
		config.Backlog = s.buffer.Backlog()
		config.Lock = func(ctx context.Context) (*lock.Lock, error) {
			return locker.Acquire(ctx, keys.FlushLock(), lock.WithFailFast())
		}
	}
	return config
}
