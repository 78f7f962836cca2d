package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// briefWaits limits a batch's wait for anything but a target's row, such as a
// reaction's row that another program holds. All of the batch would wait with it.
var briefWaits = pg.Settings{"lock_timeout", "20"}

// Write commits a batch in one transaction and one round trip. It never waits for a target: the change
// of one that is held gets ErrBusy, that of one that does not exist ErrMissing, and the rest are applied.
//
// An error is that of the whole batch. It is ErrRolledBack if PostgreSQL refused some part of it.
func (s *Targets) Write(ctx context.Context, batch *model.Batch) error {
	call := newWriteCall(s.epoch, batch, briefWaits)
	if err := s.db.Writes.Commit(ctx, call.Call); err != nil {
		return rolledBack(err)
	}
	return call.report()
}

// WriteSlow is Write after creating the targets that ask for it, which may wait briefly for someone
// else's uncommitted insert. A lone target also waits for its row.
func (s *Targets) WriteSlow(ctx context.Context, batch *model.Batch) error {
	var (
		targets, creatable = model.TargetsOf(batch.Changes)
		call               = newWriteCall(s.epoch, batch, briefWaits)
		deleted            []model.Target
		prepared           bool
	)
	err := s.transact(ctx, s.db.Writes, func(ctx context.Context, tx *Tx) (err error) {
		prepared = false
		if deleted, err = tx.CreateUnlessDeleted(ctx, creatable); err != nil {
			return err
		}
		if len(targets) == 1 {
			if _, err := tx.Lock(ctx, targets, Wait); err != nil {
				return err
			}
		}
		prepared = true
		if err := call.In(ctx, tx.conn); err != nil {
			return err
		}
		return call.report() // A batch that is refused must not leave the targets that were created for it.
	})
	switch {
	case !prepared && errors.Is(err, model.ErrBusy):
		return model.ErrBusy // It is a target that is held, and no single write is at fault.
	case err != nil:
		return rolledBack(err)
	}
	for _, change := range batch.Changes {
		if errors.Is(change.Err, model.ErrMissing) && slices.Contains(deleted, change.Target) {
			change.Err = model.NotFoundError{Target: change.Target}
		}
	}
	return nil
}

// rolledBack marks an error by which PostgreSQL refused a batch, as opposed to one of a store that has failed.
func rolledBack(err error) error {
	if model.StoreFailed(err) || pq.As(err) == nil {
		return err
	}
	return fmt.Errorf("%w: %w", model.ErrRolledBack, err)
}

// Write applies a batch to targets whose rows the transaction has locked.
func (tx *Tx) Write(ctx context.Context, batch *model.Batch) error {
	if len(batch.Changes) == 0 {
		return nil
	}
	call := newWriteCall(tx.epoch, batch, nil)
	if err := call.In(ctx, tx.conn); err != nil {
		return err
	}
	return call.report()
}
