package transfer

import (
	"context"
	"fmt"
	"maps"
	"slices"

	kindsrepo "github.com/likelock/likelock/repository/kinds"
	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/model"
)

// batchRows is the most rows that one transaction writes, which bounds how
// long it holds a post: about a tenth of a second.
const batchRows = 5000

// Write stores the table beside live traffic.
func (t *Table) Write(ctx context.Context, store Store, progress Progress) (string, error) {
	if err := t.checkStore(ctx, store); err != nil {
		return "", fmt.Errorf("nothing was imported:\n%w", err)
	}
	w := &tableWriter{Table: t, store: store, progress: progress}
	write := w.writeAll
	if t.kind.target == keyword {
		write = w.writeSearches
	}
	if err := write(ctx); err != nil {
		return "", fmt.Errorf("stopped after %d of %d %s; run the same import again to finish it: %w", w.done, t.items, t.kind.items, err)
	}
	return t.kind.summary(w), nil
}

func (t *Table) checkStore(ctx context.Context, store Store) error {
	if !t.NamesKinds() {
		return nil
	}
	kinds, err := kindsrepo.New(store.DB).Read(ctx, 0)
	if err != nil {
		return err
	}
	return t.CheckKinds(kinds, store.Log)
}

// buffered says whether e changes something of which Redis may have a copy.
func (t *Table) buffered(e entry) bool {
	if t.kind.reactions {
		return e.kind.IsLike(e.name)
	}
	return !t.NamesKinds() || (e.kind == model.Board && e.rank != 0)
}

type tableWriter struct {
	*Table
	store    Store
	progress Progress
	// kinds lists those that have been met. batch holds the entries to write next, which are of the last.
	kinds                              []model.Kind
	batch                              []entry
	done, changed, labelled, conflicts int64
}

func (w *tableWriter) writeAll(ctx context.Context) error {
	err := w.eachStanding(func(e entry) error {
		newKind := len(w.kinds) == 0 || e.kind != w.kinds[len(w.kinds)-1]
		if newKind || len(w.batch) == batchRows {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
		if w.batch = append(w.batch, e); newKind {
			w.kinds = append(w.kinds, e.kind)
		}
		return nil
	}, func(_, _ entry) { w.done++ })
	if err == nil {
		err = w.flush(ctx)
	}
	if err != nil || w.done < batchRows {
		return err
	}
	return w.store.Likes.Analyze(ctx, w.kinds)
}

func (w *tableWriter) flush(ctx context.Context) error {
	if len(w.batch) == 0 {
		return nil
	}
	parts := map[bool]map[string][]entry{false: {}, true: {}}
	for _, e := range w.batch {
		part := parts[w.buffered(e)]
		part[e.id] = append(part[e.id], e)
	}
	for buffered, byTarget := range parts {
		if err := w.write(ctx, w.batch[0].kind, byTarget, buffered); err != nil {
			return err
		}
	}
	w.done, w.batch = w.done+int64(len(w.batch)), w.batch[:0]
	w.progress("writing "+w.kind.items, w.done, w.items)
	return nil
}

// write creates and locks targets, and stores their entries.
func (w *tableWriter) write(ctx context.Context, kind model.Kind, byTarget map[string][]entry, buffered bool) (err error) {
	// A transaction that is rolled back runs again, and must then not count twice.
	outcomes := map[string]outcome{}
	change := func(ctx context.Context, tx *likesrepo.Tx, ids []string) (err error) {
		var entries []entry
		for _, id := range ids {
			entries = append(entries, byTarget[id]...)
			delete(outcomes, id)
		}
		outcomes[ids[0]], err = w.kind.write(ctx, tx, entries)
		return err
	}
	if ids := slices.Sorted(maps.Keys(byTarget)); buffered {
		err = w.store.Editor.ChangeLikes(ctx, kind, ids, model.Like, func(ctx context.Context, tx *likesrepo.Tx, ids []string) (map[string][]string, error) {
			return w.members(byTarget, ids), change(ctx, tx, ids)
		})
	} else {
		err = w.store.Editor.ChangeOthers(ctx, kind, ids, true, change)
	}
	if err != nil {
		return err
	}
	for _, done := range outcomes {
		w.changed, w.labelled = w.changed+done.changed, w.labelled+done.labelled
		for _, conflict := range done.conflicts {
			if w.conflicts++; w.conflicts <= maxFaults {
				w.store.Log.Warn(conflict.Error())
			}
		}
	}
	return nil
}

// members lists, for each of ids, the members whose likes are written.
func (w *tableWriter) members(byTarget map[string][]entry, ids []string) map[string][]string {
	if !w.kind.reactions {
		return nil
	}
	members := make(map[string][]string, len(ids))
	for _, id := range ids {
		for _, e := range byTarget[id] {
			members[id] = append(members[id], e.text)
		}
	}
	return members
}
