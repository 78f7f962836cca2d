package search

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
)

// Reconcile has the rankings rebuilt once for each incarnation of PostgreSQL, which changes
// with every restart, failover or restore. Any of those may have lost searches or changes to
// the blocklist. Unflushed searches are not affected, because they are still in Redis.
func (f *Flusher) Reconcile(ctx context.Context, incarnation string) error {
	log, err := f.redis.ReadLog(ctx, "")
	if err != nil || log.Incarnation == incarnation {
		return err
	}
	if err := f.checkFlushed(ctx, log); err != nil {
		return err
	}
	if err := retryBusy(ctx, f.db.NewRevision); err != nil {
		return err
	}
	return f.redis.SetIncarnation(ctx, incarnation)
}

// checkFlushed reports it if PostgreSQL lacks the batch that was flushed last.
// It must come before the next batch is saved, which would hide the gap.
func (f *Flusher) checkFlushed(ctx context.Context, log redisstore.SearchLog) error {
	if log.Flushed == nil {
		return nil
	}
	if saved, err := f.db.Has(ctx, log.Flushed); err != nil || saved {
		return err
	}
	if err := retryBusy(ctx, f.db.NewRevision); err != nil {
		return err
	}
	first, err := f.redis.ForgetFlushed(ctx, log.Flushed)
	if first {
		f.log.Error("PostgreSQL lacks searches that were flushed, so it has gone back in time or is a new database; what waits in Redis is kept",
			"last_flushed", time.UnixMilli(log.Flushed.Number).UTC())
		f.onRewind()
	}
	return err
}
