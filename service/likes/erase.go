package likes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/ban"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/model"
)

// eraseLimit bounds one call of Erase. What it has done by then stays done.
const eraseLimit = 30 * time.Second

// Pending is the likes that buffered mode has not yet written to PostgreSQL.
type Pending interface {
	Flush(context.Context) error
	// EachLiked calls fn with the targets that have unflushed changes and that member likes.
	EachLiked(ctx context.Context, member string, fn func(kind model.Kind, ids []string) error) error
}

// Eraser removes all that is kept about a member.
type Eraser struct {
	store   *likesrepo.Store
	editor  *edit.Editor
	windows *guard.Windows
	bans    *ban.Bans
	pending Pending
	others  []func(ctx context.Context, member string) error
}

// NewEraser returns an eraser. pending is nil in durable mode. Each of others erases what another feature keeps.
func NewEraser(store *likesrepo.Store, editor *edit.Editor, windows *guard.Windows, bans *ban.Bans, pending Pending, others ...func(ctx context.Context, member string) error) *Eraser {
	return &Eraser{store: store, editor: editor, windows: windows, bans: bans, pending: pending, others: others}
}

// Erase removes a member's reactions and windows, lowers the counts that they
// had raised, and clears the member as an owner. A ban stays. If it is cut short
// after it may have changed something, the error is ErrOutcomeUnknown, and calling it again finishes the work.
func (e *Eraser) Erase(ctx context.Context, member string) error {
	ctx, cancel := context.WithTimeout(ctx, eraseLimit)
	defer cancel()
	if err := e.bans.AwaitSpread(ctx, member); err != nil {
		return model.Unavailable(err)
	}
	begun := false
	unlike := func(kind model.Kind, ids []string) error {
		return e.editor.ChangeLikes(ctx, kind, ids, model.Unlike, func(ctx context.Context, tx *likesrepo.Tx, ids []string) (map[string][]string, error) {
			begun = true
			changes, members := make([]*model.Change, len(ids)), map[string][]string{}
			for i, id := range ids {
				changes[i] = &model.Change{ID: id, Members: []model.MemberChange{{ID: member, Effect: model.Unlike}}}
				members[id] = []string{member}
			}
			return members, tx.Erase(ctx, kind, changes)
		})
	}

	var err error
	if e.pending != nil {
		// Flush first. A like that was given and taken back is still in a log in
		// Redis, and an older snapshot of Redis could revive it. The failure of a
		// single target is ignored: if the member likes it, the next step meets it again.
		if err := e.pending.Flush(ctx); model.StoreFailed(err) {
			return model.Unavailable(err)
		}
		// Redis comes before PostgreSQL, so that a like which is flushed in between is still found.
		err = e.pending.EachLiked(ctx, member, unlike)
	}
	if err == nil {
		err = e.eachStored(ctx, member, unlike)
	}
	if err == nil {
		err = e.eraseOthers(ctx, member, &begun)
	}
	if err == nil {
		err = e.disown(ctx, member, &begun)
	}
	if err == nil {
		err = e.windows.Erase(ctx, member)
	}
	for _, erase := range e.others {
		if err == nil {
			err = erase(ctx, member)
		}
	}
	if err != nil && (begun || errors.Is(ctx.Err(), context.DeadlineExceeded)) {
		return model.CutShort("erasure", err)
	}
	return err
}

// eachStored calls fn with the targets that member likes according to PostgreSQL, some at a time.
func (e *Eraser) eachStored(ctx context.Context, member string, fn func(model.Kind, []string) error) error {
	for _, kind := range model.BuiltInKinds() {
		for after := ""; ; {
			ids, err := e.store.LikedIDs(ctx, kind, member, after, edit.Chunk)
			if err != nil {
				return err
			}
			if len(ids) == 0 {
				break
			}
			if err := fn(kind, ids); err != nil {
				return err
			}
			after = ids[len(ids)-1]
		}
	}
	return nil
}

// eraseOthers removes the member's other reactions. It sets begun once it may have changed something.
func (e *Eraser) eraseOthers(ctx context.Context, member string, begun *bool) error {
	// A page may end within a target's reactions, so the next starts with that target again.
	const page = edit.Chunk + model.MaxReactions
	for from := (model.Target{}); ; {
		rows, err := e.store.OtherReactions(ctx, member, from, page)
		if err != nil {
			return err
		}
		byKind := map[model.Kind]map[string][]model.ReactionChange{}
		for _, row := range rows {
			if byKind[row.Kind] == nil {
				byKind[row.Kind] = map[string][]model.ReactionChange{}
			}
			byKind[row.Kind][row.ID] = append(byKind[row.Kind][row.ID], model.ReactionChange{Name: row.Reaction, Effect: model.Unlike})
			from = model.Target{Kind: row.Kind, ID: row.ID}
		}
		for kind, byID := range byKind {
			err := e.editor.ChangeOthers(ctx, kind, slices.Sorted(maps.Keys(byID)), false, func(ctx context.Context, tx *likesrepo.Tx, ids []string) error {
				*begun = true
				changes := make([]*model.Change, len(ids))
				for i, id := range ids {
					changes[i] = &model.Change{ID: id, Members: []model.MemberChange{{ID: member, Others: byID[id]}}}
				}
				return tx.Erase(ctx, kind, changes)
			})
			if err != nil {
				return err
			}
		}
		if len(rows) < page {
			return nil
		}
	}
}

// disown clears the member as an owner. It sets begun once it has changed something.
func (e *Eraser) disown(ctx context.Context, member string, begun *bool) error {
	const page = 10 * edit.Chunk
	for cleared := int64(page); cleared == page; *begun = *begun || cleared > 0 {
		err := e.editor.DoJob(ctx, func(ctx context.Context, tx *edit.Edit) (err error) {
			cleared, err = tx.Disown(ctx, member, page)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
