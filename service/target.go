package service

import (
	"context"
	"errors"
	"slices"

	"github.com/likelock/likelock/repository"
)

// Put creates a target unless it exists, and returns it as member sees it.
// board, unless nil, sets a comment's board; the empty string means none.
func (s *Service) Put(ctx context.Context, target repository.Target, board *string, member string) (state repository.State, created bool, err error) {
	state, err = s.Get(ctx, target, member)
	if err == nil && (board == nil || *board == state.Parent) {
		return state, false, nil
	}
	if err != nil && !errors.As(err, new(NotFoundError)) {
		return state, false, err
	}

	err = s.edit(ctx, s.db.Transact, func(ctx context.Context, e *edit) error {
		var move func() error
		if board != nil {
			if err := e.pin(ctx, *board); err != nil {
				return err
			}
			move = func() error { return e.MoveComment(ctx, target.ID, *board) }
		}
		added, err := e.Create(ctx, target.Kind, []string{target.ID})
		if err != nil {
			return err
		}
		row, err := e.takeOne(ctx, target, member, move)
		if errors.Is(err, repository.ErrMissing) {
			return repository.ErrBusy // Deleted since Create found it: go round again.
		}
		if err == nil {
			state, created = *row, len(added) > 0
		}
		return err
	})
	return state, created, err
}

// pin keeps the board that a comment is moving to from being deleted.
func (e *edit) pin(ctx context.Context, board string) error {
	if board == "" {
		return nil
	}
	exists, err := e.PinBoard(ctx, board)
	if err == nil && !exists {
		return NotFoundError{repository.Target{Kind: repository.Board, ID: board}}
	}
	return err
}

// Delete removes a target and its likes, if it exists. A board's comments go
// with it, in the same transaction.
func (s *Service) Delete(ctx context.Context, target repository.Target) error {
	return s.edit(ctx, s.db.Job, func(ctx context.Context, e *edit) error {
		held, err := e.take(ctx, target.Kind, []string{target.ID}, repository.Wait)
		if err != nil || len(held) == 0 {
			return err
		}
		if target.Kind == repository.Board {
			if err := e.deleteComments(ctx, target.ID); err != nil {
				return err
			}
		}
		return e.Delete(ctx, target.Kind, held)
	})
}

func (e *edit) deleteComments(ctx context.Context, board string) error {
	comments, err := e.CloseBoard(ctx, board)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(comments, editChunk) {
		if _, err := e.take(ctx, repository.Comment, ids, repository.Wait); err != nil {
			return err
		}
		if err := e.Delete(ctx, repository.Comment, ids); err != nil {
			return err
		}
	}
	return nil
}
