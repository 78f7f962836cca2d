package app

import (
	"context"
	"fmt"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/site"
)

// join enters the server among those of its Redis prefix and of its mode, and
// returns the storage for that mode. The prefix comes first, so that a server of
// another site is refused before it touches this one's data.
func (s *Server) join(ctx context.Context, db *pg.DB, redis *redisx.Client, breaker *limit.Breaker, config *Config, monitor monitor) (storage, error) {
	lease, err := site.Take(ctx, postgres.NewSite(db), redisstore.NewPrefix(redis), breaker, config.mode().Buffered(), s.log)
	if err != nil {
		return storage{}, err
	}
	s.onStop(lease.Stop)

	limits := buffer.Config{LockWait: config.LockWait, LockLease: config.LockLease, IdleExpiry: config.IdleExpiry}
	membership, err := buffer.Join(ctx, postgres.NewMode(db), buffer.JoinConfig{
		Mode: config.mode(), RedisPrefix: config.RedisPrefix, LastBuffered: lease.LastBuffered,
		OnRewind: func() {
			lease.NoteRewind()
			monitor.rewound("database", 1)
		},
		Drain: func(ctx context.Context, draining model.StoredMode) error {
			return newStorage(db, redis, draining, limits, monitor, s.log).buffer.Drain(ctx)
		},
	}, s.log)
	if err != nil {
		return storage{}, err
	}
	s.onStop(membership.Leave)
	s.watch(membership)
	if membership.Rewound {
		monitor.rewound("mode", 1)
	}

	data := newStorage(db, redis, membership.Mode, limits, monitor, s.log)
	if data.lagging, err = s.startReplica(ctx, db, config.Replica, membership.Server, monitor); err != nil {
		return storage{}, err
	}
	data.checkOwner, data.rewinds = lease.CheckOwner, membership.Rewinds
	data.identity = func() string { return fmt.Sprintf("%s epoch=%d", lease.Database(), membership.Mode.Epoch) }
	s.onStop(lease.Follow("searches", data.searches.Reconcile).Stop)
	if data.buffer == nil {
		return data, nil
	}
	s.onStop(lease.Follow("targets", func(ctx context.Context, _ string) error { return data.buffer.Reconcile(ctx) }).Stop)
	return data, lease.RecordBuffered(ctx, membership.Mode.Epoch)
}
