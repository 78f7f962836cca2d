package likes

import (
	"context"
	"errors"
	"slices"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
)

// Targets creates, moves and deletes targets.
type Targets struct {
	editor *edit.Editor
	reader *Reader
}

// NewTargets returns the targets that editor changes and reader reads.
func NewTargets(editor *edit.Editor, reader *Reader) *Targets {
	return &Targets{editor: editor, reader: reader}
}

// Put creates a target unless it exists, and returns it as member sees it.
// board, unless nil, sets a comment's board; the empty string means none.
func (t *Targets) Put(ctx context.Context, target model.Target, board *string, member string) (state model.State, created bool, err error) {
	state, err = t.reader.Get(ctx, target, member)
	if err == nil && (board == nil || *board == state.Parent) {
		return state, false, nil
	}
	if err != nil && !errors.As(err, new(model.NotFoundError)) {
		return state, false, err
	}

	err = t.editor.Do(ctx, func(ctx context.Context, e *edit.Edit) error {
		var move func() error
		if board != nil {
			if err := pin(ctx, e, *board); err != nil {
				return err
			}
			move = func() error { return e.MoveComment(ctx, target.ID, *board) }
		}
		added, err := e.Create(ctx, target.Kind, []string{target.ID})
		if err != nil {
			return err
		}
		row, err := e.TakeOne(ctx, target, member, move)
		if errors.Is(err, model.ErrMissing) {
			return model.ErrBusy // It was deleted after Create found it, so try again.
		}
		if err == nil {
			state, created = *row, len(added) > 0
		}
		return err
	})
	return state, created, err
}

// pin keeps the board that a comment is moving to from being deleted.
func pin(ctx context.Context, e *edit.Edit, board string) error {
	if board == "" {
		return nil
	}
	exists, err := e.PinBoard(ctx, board)
	if err == nil && !exists {
		return model.NotFoundError{Target: model.Target{Kind: model.Board, ID: board}}
	}
	return err
}

// Delete removes a target and its likes, if it exists. A board's comments go
// with it, in the same transaction.
func (t *Targets) Delete(ctx context.Context, target model.Target) error {
	return t.editor.DoJob(ctx, func(ctx context.Context, e *edit.Edit) error {
		held, err := e.Take(ctx, target.Kind, []string{target.ID}, likesrepo.Wait)
		if err != nil || len(held) == 0 {
			return err
		}
		if target.Kind == model.Board {
			if err := deleteComments(ctx, e, target.ID); err != nil {
				return err
			}
		}
		return e.Delete(ctx, target.Kind, held)
	})
}

func deleteComments(ctx context.Context, e *edit.Edit, board string) error {
	comments, err := e.CloseBoard(ctx, board)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(comments, edit.Chunk) {
		if _, err := e.Take(ctx, model.Comment, ids, likesrepo.Wait); err != nil {
			return err
		}
		if err := e.Delete(ctx, model.Comment, ids); err != nil {
			return err
		}
	}
	return nil
}
