package likes

import (
	"context"
	"errors"
	"fmt"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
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
	pending Pending
}

// NewEraser returns an eraser. pending is nil in durable mode.
func NewEraser(store *likesrepo.Store, editor *edit.Editor, windows *guard.Windows, pending Pending) *Eraser {
	return &Eraser{store: store, editor: editor, windows: windows, pending: pending}
}

// Erase removes a member's likes and windows, and lowers the counts that they
// had raised. If it is cut short after it may have changed something, the error
// is ErrOutcomeUnknown, and calling it again finishes the work.
func (e *Eraser) Erase(ctx context.Context, member string) error {
	ctx, cancel := context.WithTimeout(ctx, eraseLimit)
	defer cancel()
	begun := false
	unlike := func(kind model.Kind, ids []string) error {
		return e.editor.ChangeLikes(ctx, kind, ids, model.Unlike, func(ctx context.Context, tx *likesrepo.Tx, ids []string) (map[string][]string, error) {
			begun = true
			changes, members := make([]*model.Change, len(ids)), map[string][]string{}
			for i, id := range ids {
				changes[i] = &model.Change{ID: id, Members: []model.MemberChange{{ID: member, Effect: model.Unlike}}}
				members[id] = []string{member}
			}
			return members, tx.Write(ctx, kind, changes, 0)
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
		err = e.windows.Erase(ctx, member)
	}
	if err != nil && (begun || errors.Is(ctx.Err(), context.DeadlineExceeded)) {
		return fmt.Errorf("%w: erasure cut short: %s", model.ErrOutcomeUnknown, err.Error())
	}
	return err
}

// eachStored calls fn with the targets that member likes according to PostgreSQL, some at a time.
func (e *Eraser) eachStored(ctx context.Context, member string, fn func(model.Kind, []string) error) error {
	for _, kind := range model.Kinds() {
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
