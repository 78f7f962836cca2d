package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/transfer"
)

// Export prints a backup.
func Export(ctx context.Context, stores CommandStores, console Console) error {
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		// A backup is most wanted when Redis is in trouble, so it goes ahead without.
		store, err := c.store(ctx, console.Log)
		if err == nil {
			err = buffer.FlushAll(ctx, store.Pending)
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
// It checks one target only, unless that is empty.
func Verify(ctx context.Context, stores CommandStores, target string, repair bool, console Console) (err error) {
	var only model.Target
	if target != "" {
		if only, err = model.ParseTarget(target); err != nil {
			return UsageError{err}
		}
	}
	return stores.with(ctx, func(c connection) error {
		if err := c.db.CheckSchema(ctx); err != nil {
			return err
		}
		store, err := c.store(ctx, console.Log)
		if err != nil {
			return err
		}
		report, err := transfer.Verify(ctx, store, only, repair, console.Out, console.Progress)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(console.Out, report); err != nil || report.Repaired == report.Differences {
			return err
		}
		if report.Repaired+report.Undefined == report.Differences {
			return errors.New("some reactions are not defined by their kinds; add them with PUT /kinds/{kind}, or delete their rows in likelock.stored_reactions")
		}
		return errors.New("counts differ from their likes; likelock verify --repair corrects them")
	})
}
