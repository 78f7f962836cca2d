// Package edit runs the transactions that change targets outside of the batches
// of likes and views: create, move, delete, erase, import and repair.
//
// An edit locks the rows that it changes, so it is safe beside live traffic. In
// durable mode that is all. In buffered mode Redis also has a copy of a target,
// which [Copies] keeps in step.
//
// It is not for other programs to import.
package edit

import (
	"context"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

// Copies keeps the copies of targets in Redis in step with one edit.
type Copies interface {
	// Claim stops writes to the copies of rows, which tx has locked, and saves
	// to those rows what the copies have pending.
	Claim(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, rows []model.State) error
	// CheckUnclaimed locks the rows of ids, and fails with ErrBusy if one of them is being loaded.
	CheckUnclaimed(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, ids []string, ifHeld likesrepo.IfHeld) error
	// Keep arranges that Release updates the claimed copies instead of dropping
	// them, and says whether there are any. members lists, by target, those to whose likes the edit applied effect.
	Keep(ctx context.Context, tx *likesrepo.Tx, kind model.Kind, effect model.Effect, members map[string][]string) (bool, error)
	// Release ends the claims. After a commit it drops the copies, which are out of date.
	Release(ctx context.Context, committed bool)
}

// NoCopies gives the Copies of durable mode, where there is nothing to do.
func NoCopies() Copies { return noCopies{} }

type noCopies struct{}

func (noCopies) Claim(context.Context, *likesrepo.Tx, model.Kind, []model.State) error { return nil }

func (noCopies) CheckUnclaimed(context.Context, *likesrepo.Tx, model.Kind, []string, likesrepo.IfHeld) error {
	return nil
}

func (noCopies) Keep(context.Context, *likesrepo.Tx, model.Kind, model.Effect, map[string][]string) (bool, error) {
	return false, nil
}

func (noCopies) Release(context.Context, bool) {}

// Edit is one such transaction.
type Edit struct {
	*likesrepo.Tx
	copies Copies
}

// Func is the work of an edit, which commits if it returns nil. It may be called
// again after a run that was rolled back.
type Func func(context.Context, *Edit) error

// Transactor is the store's Transact, or its Job for work that may take long.
type Transactor func(context.Context, likesrepo.TxFunc) error

// Editor runs edits.
type Editor struct {
	store     *likesrepo.Store
	wait      time.Duration
	newCopies func() Copies
}

// NewEditor returns an editor that waits for a held target for up to wait, and
// calls newCopies for each edit.
func NewEditor(store *likesrepo.Store, wait time.Duration, newCopies func() Copies) *Editor {
	return &Editor{store: store, wait: wait, newCopies: newCopies}
}

// Do runs fn as a short edit. It tries again while a target that fn needs is
// held, and fails with ErrWaitedTooLong when the editor's wait is over.
func (ed *Editor) Do(ctx context.Context, fn Func) error { return ed.retry(ctx, ed.store.Transact, fn) }

// DoJob is Do for statements that may take up to a minute.
func (ed *Editor) DoJob(ctx context.Context, fn Func) error { return ed.retry(ctx, ed.store.Job, fn) }

func (ed *Editor) retry(ctx context.Context, transact Transactor, fn Func) error {
	return model.RetryBusy(ed.wait, func() error { return ed.Try(ctx, transact, fn) })
}

// Try runs fn as an edit, and fails with ErrBusy if a target that fn needs is held.
func (ed *Editor) Try(ctx context.Context, transact Transactor, fn Func) error {
	copies := ed.newCopies()
	err := Run(ctx, transact, copies, fn)
	copies.Release(ctx, err == nil)
	return err
}

// Run is the transaction of an edit. It leaves the release of copies to the caller.
func Run(ctx context.Context, transact Transactor, copies Copies, fn Func) error {
	return transact(ctx, func(ctx context.Context, tx *likesrepo.Tx) error {
		// End the claims of a run that was rolled back. This run may not take the
		// same rows, and its commit would then drop copies whose changes are unsaved.
		copies.Release(ctx, false)
		if err := fn(ctx, &Edit{Tx: tx, copies: copies}); err != nil {
			return err
		}
		// Check the mode last, so that a switch either stops this edit or finds its claims.
		return tx.CheckEpoch(ctx)
	})
}

// Take locks the rows of those of ids that exist, and returns their ids in
// order. Nothing else can then change those targets, and their rows lack no write.
func (e *Edit) Take(ctx context.Context, kind model.Kind, ids []string, ifHeld likesrepo.IfHeld) ([]string, error) {
	rows, err := e.Lock(ctx, kind, ids, ifHeld)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	taken := make([]string, len(rows))
	for i, row := range rows {
		taken[i] = row.ID
	}
	if !kind.BuiltIn() {
		return taken, nil // Only boards and comments have copies.
	}
	return taken, e.copies.Claim(ctx, e.Tx, kind, rows)
}

// TakeOne takes a target, runs change unless it is nil, and reads the target
// as member sees it. A target that does not exist is ErrMissing.
func (e *Edit) TakeOne(ctx context.Context, target model.Target, member string, change func() error) (*model.State, error) {
	taken, err := e.Take(ctx, target.Kind, []string{target.ID}, likesrepo.Wait)
	if err != nil {
		return nil, err
	}
	if len(taken) == 0 {
		return nil, model.ErrMissing
	}
	if change != nil {
		if err := change(); err != nil {
			return nil, err
		}
	}
	states, err := e.Read(ctx, target.Kind, []model.Lookup{{ID: target.ID, Member: member, Detailed: true}})
	if err != nil {
		return nil, err
	}
	return states[0], nil
}
