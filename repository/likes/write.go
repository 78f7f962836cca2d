package likes

import (
	"context"
	"errors"
	"fmt"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// briefWaits limits a batch's wait for anything but a target's row, such as a
// like's row that another program holds. All of the batch would wait with it.
const briefWaits = "SET LOCAL lock_timeout=20;"

// Write commits changes to different targets in one transaction and one round
// trip. It never waits for a target: one that is held gets ErrBusy, one that
// does not exist ErrMissing, and the rest are applied. If PostgreSQL refuses
// some part of the batch, all changes get ErrRolledBack.
func (s *Store) Write(ctx context.Context, kind model.Kind, changes []*model.Change) {
	failAll(changes, batch{kind: kind, epoch: s.epoch, changes: changes}.write(ctx, s.db.Writes.Commit, briefWaits))
}

// WriteSlow is Write after creating the targets that ask for it, which may wait
// briefly for someone else's uncommitted insert. A lone target also waits for its row.
func (s *Store) WriteSlow(ctx context.Context, kind model.Kind, changes []*model.Change) {
	ids, creatable := model.IDs(changes)
	var prepared bool
	err := s.transact(ctx, s.db.Writes, func(ctx context.Context, tx *Tx) error {
		_, err := tx.Create(ctx, kind, creatable)
		if err == nil && len(ids) == 1 {
			_, err = tx.Lock(ctx, kind, ids, Wait)
		}
		if prepared = err == nil; !prepared {
			return err
		}
		return batch{kind: kind, epoch: s.epoch, changes: changes}.write(ctx, tx.call, briefWaits)
	})
	if !prepared && errors.Is(err, model.ErrBusy) {
		model.Fail(changes, err) // It is a target that is held, and no single write is at fault.
		return
	}
	failAll(changes, err)
}

// failAll gives every change the error of their transaction, if it had one.
func failAll(changes []*model.Change, err error) {
	switch refusal := pq.As(err); {
	case err == nil:
		return
	case model.StoreFailed(err) || refusal == nil:
	case refusal.Code == "LL002": // raised by the function
		err = model.ErrStale
	default:
		err = fmt.Errorf("%w: %w", model.ErrRolledBack, err)
	}
	model.Fail(changes, err)
}

// Write applies changes as part of the transaction. It also gives their targets
// version, unless that is 0.
func (tx *Tx) Write(ctx context.Context, kind model.Kind, changes []*model.Change, version int64) error {
	return batch{kind: kind, epoch: tx.epoch, version: version, changes: changes}.write(ctx, tx.call, "")
}

// Erase is Write for the changes of an erasure.
func (tx *Tx) Erase(ctx context.Context, kind model.Kind, changes []*model.Change) error {
	return batch{kind: kind, cause: model.ByErasure, epoch: tx.epoch, changes: changes}.write(ctx, tx.call, "")
}

func (tx *Tx) call(ctx context.Context, call pg.Call) error { return call.In(ctx, tx.conn) }
