package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	moderepo "github.com/likelock/likelock/repository/mode"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/mode"
	"github.com/likelock/likelock/service/transfer"
)

// commandWait is how long a command waits for a target that someone else holds.
const commandWait = time.Minute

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
	stored, err := moderepo.New(c.db).Read(ctx)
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
	return transfer.Store{
		DB: c.db, Likes: data.likes, Editor: data.editor, Pending: data.pending(), Buffer: data.buffer,
		Upgraded: mode.Upgraded(moderepo.New(c.db)), Log: log,
	}, nil
}

// Console is where a command's results, log and progress go.
type Console struct {
	Out      io.Writer
	Log      *slog.Logger
	Progress transfer.Progress
}

// Export prints a backup.
func Export(ctx context.Context, stores CommandStores, console Console) error {
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		// A backup is most wanted when Redis is in trouble, so it goes ahead without.
		store, err := c.store(ctx, console.Log)
		if err == nil {
			err = flush.All(ctx, store.Pending)
		}
		if err != nil {
			console.Log.Warn("the backup leaves out what is still to be flushed from Redis", "error", err)
		}
		records, err := transfer.Export(ctx, c.db, console.Out, console.Progress)
		if err == nil {
			console.Log.Info("exported", "records", records)
		}
		return err
	})
}

// Verify compares each count with its reactions, and fails if it leaves a difference.
func Verify(ctx context.Context, stores CommandStores, repair bool, console Console) error {
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		store, err := c.store(ctx, console.Log)
		if err != nil {
			return err
		}
		report, err := transfer.Verify(ctx, store, repair, console.Out, console.Progress)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(console.Out, report); err != nil || report.Repaired == report.Differences {
			return err
		}
		if report.Repaired+report.Undefined == report.Differences {
			return errors.New("some reactions are not defined by their kinds; add them with PUT /kinds/{kind}, or delete their rows in likelock.other_reactions")
		}
		return errors.New("counts differ from their likes; likelock verify --repair corrects them")
	})
}
