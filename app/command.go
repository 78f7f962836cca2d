package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/site"
	"github.com/likelock/likelock/service/transfer"
)

// commandWait is how long a command waits for a target that someone else holds.
const commandWait = time.Minute

// commandLease is how long a command that stalls keeps the rows that it has locked.
const commandLease = 3 * time.Second

// CommandStores says where the data is, to a command that works beside the servers.
type CommandStores struct {
	DatabaseURL string `name:"database-url" placeholder:"URL" help:"PostgreSQL, as postgres://user:password@host:5432/database."`
	RedisURL    string `name:"redis-url" placeholder:"URL" help:"The servers' Redis. Needed if they buffer likes or views."`
	// RedisPrefix is used only if the database records no prefix. The flag exists so that a
	// command accepts the same flags as the servers.
	RedisPrefix string `default:"likelock" hidden:""`
}

// connection is a command's way to the stores. redis is nil if no URL was given.
type connection struct {
	db    *pg.DB
	redis *redisx.Client
}

// with connects, runs work, and disconnects.
func (s CommandStores) with(ctx context.Context, work func(connection) error) (err error) {
	if s.DatabaseURL == "" {
		return UsageError{errors.New("missing flags: --database-url=URL")}
	}
	var c connection
	if s.RedisURL != "" {
		if c.redis, err = redisx.Open(s.RedisURL, s.RedisPrefix); err != nil {
			return err
		}
		defer c.redis.Close()
	}
	if c.db, err = pg.Open(ctx, s.DatabaseURL, commandLease); err != nil {
		return err
	}
	defer c.db.Close()
	return work(c)
}

// store builds what a command needs, for the mode and the Redis prefix that the servers have recorded.
func (c connection) store(ctx context.Context, log *slog.Logger) (transfer.Store, error) {
	stored, err := postgres.NewMode(c.db).Read(ctx)
	if err != nil {
		return transfer.Store{}, err
	}
	if c.redis != nil {
		c.redis = c.redis.WithPrefix(cmp.Or(stored.Prefix, c.redis.Keys.Prefix))
	} else if stored.UsesBuffer() {
		return transfer.Store{}, fmt.Errorf("the servers run with %s, so changes may be pending in Redis: give --redis-url", stored.Mode)
	}
	// IdleExpiry is left unset, since only the servers know when a copy in Redis is idle.
	data := newStorage(c.db, c.redis, stored, buffer.Config{LockWait: commandWait, LockLease: commandLease}, monitor{}, log)
	data.checkOwner = func(ctx context.Context) error {
		identity, err := postgres.NewSite(c.db).Identity(ctx)
		if err != nil {
			return err
		}
		return site.CheckOwner(ctx, redisstore.NewPrefix(c.redis), identity.Site)
	}
	return transfer.Store{
		DB: c.db, Targets: data.targets, Editor: data.editor, Pending: data.pending(), Buffer: data.buffer, Log: log,
	}, nil
}

// Console is where a command's results, log and progress go.
type Console struct {
	Out      io.Writer
	Log      *slog.Logger
	Progress transfer.Progress
}
