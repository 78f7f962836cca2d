package likes

import (
	"context"
	"errors"
	"slices"

	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
)

// Targets creates, changes and deletes targets.
type Targets struct {
	editor *edit.Editor
	reader *Reader
}

// NewTargets returns the service that creates, edits and deletes targets.
func NewTargets(editor *edit.Editor, reader *Reader) *Targets {
	return &Targets{editor: editor, reader: reader}
}

// Patch is what to set on a target. A nil field stays as it is.
type Patch struct {
	// Board is a comment's board, and Owner a member. The empty string means none.
	Board, Owner *string
	// Tags is as model.CleanTags gives them.
	Tags       *[]string
	Moderation *model.Moderation
}

// without leaves out the fields that s has already. s needs Details if p sets a label.
func (p Patch) without(s model.State) Patch {
	if p.Board != nil && *p.Board == s.Parent {
		p.Board = nil
	}
	if p.Moderation != nil && *p.Moderation == s.Moderation {
		p.Moderation = nil
	}
	if p.Owner != nil && *p.Owner == s.Owner {
		p.Owner = nil
	}
	if p.Tags != nil && slices.Equal(*p.Tags, s.Tags) {
		p.Tags = nil
	}
	return p
}

func (p Patch) apply(ctx context.Context, e *edit.Edit, target model.Target) (err error) {
	if p.Board != nil {
		err = e.MoveComment(ctx, target.ID, *p.Board)
	}
	if err == nil && p.Moderation != nil {
		err = e.SetModeration(ctx, target, *p.Moderation)
	}
	if err == nil && (p.Owner != nil || p.Tags != nil) {
		err = e.SetLabels(ctx, target, p.Owner, p.Tags)
	}
	return err
}

// Put creates a target unless it exists, applies patch, and returns the target as caller sees it.
func (t *Targets) Put(ctx context.Context, target model.Target, patch Patch, caller model.Caller, extent Extent) (state model.State, created bool, err error) {
	state, err = t.reader.Get(ctx, target, caller, extent)
	missing := errors.As(err, new(model.NotFoundError))
	if !missing && (err != nil || patch.without(state) == (Patch{})) {
		return state, false, err
	}
	spec, err := t.reader.specFor(ctx, target.Kind, extent)
	if err != nil {
		return state, false, err
	}

	err = t.editor.Do(ctx, func(ctx context.Context, e *edit.Edit) error {
		if patch.Board != nil {
			if err := pin(ctx, e, *patch.Board); err != nil {
				return err
			}
		}
		added, err := e.Create(ctx, target.Kind, []string{target.ID})
		if err != nil {
			return err
		}
		row, err := e.TakeOne(ctx, target, caller.Member, func() error { return patch.apply(ctx, e, target) })
		if errors.Is(err, model.ErrMissing) {
			return model.ErrBusy // It was deleted after Create found it, so try again.
		}
		if err == nil {
			state, created = *row, len(added) > 0
			state.Spec = spec
		}
		return err
	})
	if errors.Is(err, model.ErrStale) {
		err = model.Refusef(model.KindNotFound, "the kind %s has just been deleted", target.Kind)
	}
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
