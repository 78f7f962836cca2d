package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
	"github.com/likelock/likelock/service/transfer"
)

// commandWait is how long a command waits for a target that someone else holds.
const commandWait = time.Minute

// CommandStores says where the data is, to a command that works beside the servers.
type CommandStores struct {
	DatabaseURL string `name:"database-url" placeholder:"URL" help:"PostgreSQL, as postgres://user:password@host:5432/database."`
	RedisURL    string `name:"redis-url" placeholder:"URL" help:"The servers' Redis. Needed if they buffer likes or views."`
	// The servers have recorded their prefix. The flag is here so that theirs can be passed on.
	RedisPrefix string `default:"likelock" hidden:""`
}

// connection is a command's way to the stores. redis is nil if no URL was given.
type connection struct {
	db    *repository.Postgres
	redis *repository.Redis
}

// with connects, runs work, and disconnects.
func (s CommandStores) with(ctx context.Context, work func(connection) error) (err error) {
	if s.DatabaseURL == "" {
		return UsageError{errors.New("missing flags: --database-url=URL")}
	}
	var c connection
	if s.RedisURL != "" {
		if c.redis, err = repository.OpenRedis(s.RedisURL, s.RedisPrefix); err != nil {
			return err
		}
		defer c.redis.Close()
	}
	if c.db, err = repository.OpenPostgres(ctx, s.DatabaseURL, commandLease); err != nil {
		return err
	}
	defer c.db.Close()
	return work(c)
}

func (c connection) attach(ctx context.Context, log *slog.Logger) (transfer.Store, error) {
	// When a copy in Redis is idle is for the servers to say.
	const never = 100 * 365 * 24 * time.Hour
	svc, err := service.Attach(ctx, c.db, c.redis, service.Config{LockWait: commandWait, LockLease: commandLease, IdleExpiry: never}, log)
	return transfer.Store{DB: c.db, Service: svc}, err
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
		store, err := c.attach(ctx, console.Log)
		if err == nil {
			err = store.Service.Flush(ctx)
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

// Verify compares each count with its likes, and fails if it leaves a difference.
func Verify(ctx context.Context, stores CommandStores, repair bool, console Console) error {
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		store, err := c.attach(ctx, console.Log)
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
		return errors.New("counts differ from their likes; likelock verify --repair corrects them")
	})
}
