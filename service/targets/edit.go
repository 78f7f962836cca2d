package targets

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// EditChunk is how many targets one transaction of a long job holds.
const EditChunk = 200

// Edit is a transaction that changes targets outside of the batches of reactions and views: it creates, changes,
// deletes, erases, imports or repairs. It locks the rows that it changes, so it is safe beside live traffic.
type Edit struct {
	*postgres.Tx
	claims Claims
	// written is all that was passed to Write, in order.
	written []*model.Change
}

// EditFunc is the work of an edit, which commits if it returns nil. It may be called
// again after a run that was rolled back.
type EditFunc func(context.Context, *Edit) error

// Transactor is the store's Transact, or its Job for work that may take long.
type Transactor func(context.Context, postgres.TxFunc) error

// Editor runs edits.
type Editor struct {
	store     *postgres.Targets
	wait      time.Duration
	newClaims func() Claims
}

// NewEditor returns an editor that waits for a held target for up to wait.
func NewEditor(store *postgres.Targets, wait time.Duration, buffer Buffer) *Editor {
	return &Editor{store: store, wait: wait, newClaims: buffer.NewClaims}
}

// Do runs fn as an edit. It tries again while a target that fn needs is
// held, and fails with ErrWaitedTooLong when the editor's wait is over.
func (ed *Editor) Do(ctx context.Context, transact Transactor, fn EditFunc) error {
	return model.RetryBusy(ed.wait, func() error { return ed.Try(ctx, transact, fn) })
}

// Try runs fn as an edit, and fails with ErrBusy if a target that fn needs is held.
func (ed *Editor) Try(ctx context.Context, transact Transactor, fn EditFunc) error {
	pause, err := ed.try(ctx, transact, fn)
	time.Sleep(pause)
	return err
}

// try also returns how long the next edit of the same targets must wait.
func (ed *Editor) try(ctx context.Context, transact Transactor, fn EditFunc) (pause time.Duration, err error) {
	claims := ed.newClaims()
	err = RunEdit(ctx, transact, claims, fn)
	return claims.Release(ctx, err == nil), err
}

// RunEdit is the transaction of an edit. It leaves the release of claims to the caller.
func RunEdit(ctx context.Context, transact Transactor, claims Claims, fn EditFunc) error {
	return transact(ctx, func(ctx context.Context, tx *postgres.Tx) error {
		// End the claims of a run that was rolled back. This run may not take the
		// same rows, and its commit would then drop copies whose changes are unsaved.
		claims.Release(ctx, false)
		if err := fn(ctx, &Edit{Tx: tx, claims: claims}); err != nil {
			return err
		}
		// Check the mode last, so that a switch either stops this edit or finds its claims.
		return tx.CheckEpoch(ctx)
	})
}

// Take locks and returns the rows of those of targets that exist. Nothing else
// can then change those targets, and their rows lack no write.
func (e *Edit) Take(ctx context.Context, targets []model.Target, mode postgres.LockMode) ([]*model.Snapshot, error) {
	rows, err := e.Lock(ctx, targets, mode)
	if err != nil {
		return nil, err
	}
	return rows, e.Claim(ctx, rows)
}

// Claim is Take for rows that are locked already.
func (e *Edit) Claim(ctx context.Context, rows []*model.Snapshot) error {
	return e.claims.Claim(ctx, e.Tx, rows)
}

// TakeToKeep is Take for an edit that ends with Keep. It fails with ErrBusy instead of ending a load of a target.
func (e *Edit) TakeToKeep(ctx context.Context, targets []model.Target, mode postgres.LockMode) ([]*model.Snapshot, error) {
	rows, err := e.Lock(ctx, targets, mode)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	if err := e.claims.CheckUnclaimed(ctx, rows); err != nil {
		return nil, err
	}
	return rows, e.Claim(ctx, rows)
}

// Keep has buffered mode update its copies of the taken targets after the commit, instead of dropping them. A hot post
// that was dropped after each step of a job would never finish loading.
func (e *Edit) Keep(ctx context.Context) error { return e.claims.Keep(ctx, e.Tx, e.written) }

// Write applies a batch to targets that the edit has taken.
func (e *Edit) Write(ctx context.Context, batch *model.Batch) error {
	e.written = append(e.written, batch.Changes...)
	return e.Tx.Write(ctx, batch)
}

// Step edits those of targets that it can lock in mode, and returns their rows.
type Step func(ctx context.Context, e *Edit, targets []model.Target, mode postgres.LockMode) ([]*model.Snapshot, error)

// Each edits many targets in short transactions. It runs step on chunks of them, skipping held
// rows, and then on each skipped one alone. So it never waits for one row while it holds others.
func (ed *Editor) Each(ctx context.Context, targets []model.Target, step Step) error {
	var (
		skipped []model.Target
		longest time.Duration
	)
	defer func() { time.Sleep(longest) }() // The chunks have different targets, so one pause serves them all.
	for chunk := range slices.Chunk(targets, EditChunk) {
		var done []*model.Snapshot
		pause, err := ed.try(ctx, ed.store.Job, func(ctx context.Context, e *Edit) (err error) {
			done, err = step(ctx, e, chunk, postgres.Skip)
			return err
		})
		longest = max(longest, pause)
		if errors.Is(err, model.ErrBusy) {
			done = nil
		} else if err != nil {
			return err
		}
		for _, target := range chunk {
			if !slices.ContainsFunc(done, func(row *model.Snapshot) bool { return row.Target == target }) {
				skipped = append(skipped, target)
			}
		}
	}
	for _, target := range skipped {
		err := ed.Do(ctx, ed.store.Job, func(ctx context.Context, e *Edit) error {
			_, err := step(ctx, e, []model.Target{target}, postgres.Wait)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ChangeFunc changes targets that an edit has taken.
type ChangeFunc func(ctx context.Context, e *Edit, rows []*model.Snapshot) error

// Change calls change, through Each, with the rows of targets that it has taken, and keeps their copies. Those that
// do not exist are left out, unless create is set.
func (ed *Editor) Change(ctx context.Context, targets []model.Target, create bool, change ChangeFunc) error {
	targets = slices.Compact(slices.SortedFunc(slices.Values(targets), model.Target.Compare))
	return ed.Each(ctx, targets, func(ctx context.Context, e *Edit, targets []model.Target, mode postgres.LockMode) ([]*model.Snapshot, error) {
		if create {
			if _, err := e.Create(ctx, targets); err != nil {
				return nil, err
			}
		}
		rows, err := e.TakeToKeep(ctx, targets, mode)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		if err := change(ctx, e, rows); err != nil {
			return nil, err
		}
		return rows, e.Keep(ctx)
	})
}
