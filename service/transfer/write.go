package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// batchRows is the most rows that one transaction writes, which bounds how
// long it holds a post: about a tenth of a second.
const batchRows = 5000

// Write stores the table beside live traffic.
func (t *Table) Write(ctx context.Context, store Store, progress Progress) (string, error) {
	if err := t.CheckStore(ctx, store); err != nil {
		return "", fmt.Errorf("nothing was imported:\n%w", err)
	}
	w := &tableWriter{Table: t, store: store, progress: progress}
	write := w.writeAll
	if t.kind.target == keyword {
		write = w.writeSearches
	}
	if err := write(ctx); err != nil {
		return "", fmt.Errorf("stopped after %d of %d %s; run the same import again to finish it: %w", w.done, t.writes, t.kind.items, err)
	}
	return t.kind.summary(w), nil
}

// CheckStore fails unless the store has the kinds, reactions and parents that the table needs. It writes nothing.
func (t *Table) CheckStore(ctx context.Context, store Store) error {
	if !t.NamesKinds() {
		return nil
	}
	kinds, err := postgres.NewKinds(store.DB).Read(ctx, 0)
	if err != nil {
		return err
	}
	if err := t.CheckKinds(kinds, store.Log); err != nil {
		return err
	}
	return t.checkParents(ctx, store.Targets)
}

type tableWriter struct {
	*Table
	store    Store
	progress Progress

	// batch holds the entries to write next.
	batch                              []entry
	done, changed, labelled, conflicts int64
}

func (w *tableWriter) writeAll(ctx context.Context) error {
	each := w.eachGuest
	if !w.kind.guests {
		each = func(keep func(entry) error) error { return w.eachStanding(keep, func(_, _ entry) { w.done++ }) }
	}
	err := each(func(e entry) error {
		w.batch = append(w.batch, e)
		if len(w.batch) < batchRows {
			return nil
		}
		return w.flush(ctx)
	})
	if err == nil {
		err = w.flush(ctx)
	}
	if err != nil || w.done < batchRows {
		return err
	}
	return w.store.Targets.Analyze(ctx)
}

// eachGuest turns each count into that many reactions without a time. A count of 0 gives an entry without a member.
// The guests' ids follow from the target and the reaction, so the same file makes the same guests again.
func (t *Table) eachGuest(keep func(entry) error) error {
	for e, err := range t.entries() {
		count, digest := -e.rank, sha256.Sum256([]byte(e.target().String()+"\t"+e.name))
		if err == nil && count == 0 {
			err = keep(e)
		}
		for n := int64(1); err == nil && n <= count; n++ {
			e.text, e.rank = fmt.Sprintf("%s%x-%d", model.GuestPrefix, digest[:8], n), lastRank
			err = keep(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// taken is a target that an edit has taken, and its entries.
type taken struct {
	row     *model.Snapshot
	entries []entry
}

// flush creates and locks the batch's targets, and stores their entries.
func (w *tableWriter) flush(ctx context.Context) error {
	byTarget := map[model.Target][]entry{}
	for _, e := range w.batch {
		byTarget[e.target()] = append(byTarget[e.target()], e)
	}
	// A transaction that is rolled back runs again, and must then not count twice.
	outcomes := map[model.Target]outcome{}
	err := w.store.Editor.Change(ctx, slices.Collect(maps.Keys(byTarget)), true,
		func(ctx context.Context, e *targets.Edit, rows []*model.Snapshot) error {
			all := make([]taken, len(rows))
			for i, row := range rows {
				all[i] = taken{row, byTarget[row.Target]}
				outcomes[row.Target] = outcome{}
			}
			done, err := w.kind.write(ctx, e, all)
			outcomes[rows[0].Target] = done
			if err != nil {
				return err
			}
			return w.checkKindsAgain(ctx, e)
		})
	if err != nil {
		return err
	}
	if len(outcomes) < len(byTarget) {
		return errKindsChanged
	}

	for _, done := range outcomes {
		w.changed, w.labelled = w.changed+done.changed, w.labelled+done.labelled
		for _, conflict := range done.conflicts {
			if w.conflicts++; w.conflicts <= maxFaults {
				w.store.Log.Warn(conflict.Error())
			}
		}
	}
	w.done, w.batch = w.done+int64(len(w.batch)), w.batch[:0]
	w.progress("writing "+w.kind.items, w.done, w.writes)
	return nil
}

var errKindsChanged = errors.New("a kind or a reaction that the file names has been deleted or changed since the import began")

// checkKindsAgain fails unless the table's reactions are still defined as CheckKinds found them. It follows
// the write, whose locks keep the reactions that it has added from being deleted before the commit.
func (w *tableWriter) checkKindsAgain(ctx context.Context, e *targets.Edit) error {
	if !w.NamesKinds() {
		return nil
	}
	kinds, err := e.Kinds(ctx)
	if err != nil {
		return err
	}
	for u := range w.uses {
		if group, err := u.group(kinds); err != nil || group != w.groups[u] {
			return errKindsChanged
		}
	}
	return nil
}
