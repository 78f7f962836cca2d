package edit

import (
	"context"
	"errors"
	"slices"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

const (
	// Chunk is how many targets one transaction of a long job holds.
	Chunk = 200
	// writersTurn is how long live writers get to use a buffered target between
	// two changes of its likes. They poll, so without it they might never find it free.
	writersTurn = 50 * time.Millisecond
)

// Step edits those of ids that it can take, and returns them in order.
type Step func(ctx context.Context, e *Edit, ids []string, ifHeld likesrepo.IfHeld) ([]string, error)

// Each edits many targets in short transactions. It runs step on chunks of ids,
// skipping held rows, and then on each skipped one alone. So it never waits for
// one row while it holds others.
func (ed *Editor) Each(ctx context.Context, ids []string, step Step) error {
	var skipped []string
	for chunk := range slices.Chunk(ids, Chunk) {
		var done []string
		err := ed.Try(ctx, ed.store.Job, func(ctx context.Context, e *Edit) (err error) {
			done, err = step(ctx, e, chunk, likesrepo.Skip)
			return err
		})
		if errors.Is(err, model.ErrBusy) {
			done = nil
		} else if err != nil {
			return err
		}
		for _, id := range chunk {
			if _, found := slices.BinarySearch(done, id); !found {
				skipped = append(skipped, id)
			}
		}
	}
	for _, id := range skipped {
		err := ed.DoJob(ctx, func(ctx context.Context, e *Edit) error {
			_, err := step(ctx, e, []string{id}, likesrepo.Wait)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ChangeRows calls change, through Each, with the ids of targets that it has
// taken. Targets that do not exist are left out, unless create is set.
func (ed *Editor) ChangeRows(ctx context.Context, kind model.Kind, ids []string, create bool,
	change func(ctx context.Context, tx *likesrepo.Tx, ids []string) error,
) error {
	return ed.Each(ctx, ids, func(ctx context.Context, e *Edit, ids []string, ifHeld likesrepo.IfHeld) ([]string, error) {
		if create {
			if _, err := e.Create(ctx, kind, ids); err != nil {
				return nil, err
			}
		}
		taken, err := e.Take(ctx, kind, ids, ifHeld)
		if err != nil || len(taken) == 0 {
			return nil, err
		}
		return taken, change(ctx, e.Tx, taken)
	})
}

// ChangeLikes is ChangeRows for a change that only adds likes, with effect Like,
// or only removes them, with Unlike. The first sort creates missing targets.
// change returns, by target, the members whose likes it may have changed.
//
// In buffered mode it updates the copies in Redis instead of dropping them. A
// hot post that was dropped after each erasure, or each part of an import, would
// never finish loading.
func (ed *Editor) ChangeLikes(ctx context.Context, kind model.Kind, ids []string, effect model.Effect,
	change func(ctx context.Context, tx *likesrepo.Tx, ids []string) (map[string][]string, error),
) error {
	anyKept := false
	err := ed.Each(ctx, ids, func(ctx context.Context, e *Edit, ids []string, ifHeld likesrepo.IfHeld) ([]string, error) {
		if effect == model.Like {
			if _, err := e.Create(ctx, kind, ids); err != nil {
				return nil, err
			}
		}
		if err := e.copies.CheckUnclaimed(ctx, e.Tx, kind, ids, ifHeld); err != nil {
			return nil, err
		}
		taken, err := e.Take(ctx, kind, ids, ifHeld)
		if err != nil || len(taken) == 0 {
			return nil, err
		}
		members, err := change(ctx, e.Tx, taken)
		if err != nil {
			return nil, err
		}
		kept, err := e.copies.Keep(ctx, e.Tx, kind, effect, members)
		anyKept = anyKept || kept
		return taken, err
	})
	if anyKept {
		time.Sleep(writersTurn)
	}
	return err
}

// ChangeOthers is ChangeRows for a change to other reactions or to labels. Those
// are never buffered, so it needs only the row locks, and leaves copies in Redis alone.
func (ed *Editor) ChangeOthers(ctx context.Context, kind model.Kind, ids []string, create bool,
	change func(ctx context.Context, tx *likesrepo.Tx, ids []string) error,
) error {
	return NewEditor(ed.store, ed.wait, NoCopies).ChangeRows(ctx, kind, ids, create, change)
}
