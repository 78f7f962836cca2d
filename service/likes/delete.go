package likes

import (
	"context"
	"fmt"
	"time"

	likesrepo "github.com/likelock/likelock/repository/likes"
	"github.com/likelock/likelock/service/edit"
	"github.com/likelock/likelock/service/model"
)

const (
	// deleteStep is how many reactions and comments one transaction of a delete removes.
	deleteStep = 5000
	// deleteLimit is the time after which a delete begins no further step.
	deleteLimit = 30 * time.Second
)

// Delete removes a target and its reactions, if it exists. A board's comments go with it.
//
// A small delete is one transaction. A large one takes several, which remove the target's row last. If it is cut
// short after it may have changed something, the error is ErrOutcomeUnknown, and calling it again finishes the work.
func (t *Targets) Delete(ctx context.Context, target model.Target) error {
	if !target.Kind.BuiltIn() {
		if _, err := t.reader.kinds.GetFresh(ctx, target.Kind, ""); err != nil {
			return err
		}
	}
	deadline := time.Now().Add(deleteLimit)
	for progress, begun := (deletion{target: target}), false; !progress.done; begun = true {
		var next deletion
		err := t.editor.DoJob(ctx, func(ctx context.Context, e *edit.Edit) error {
			next = progress // A run that is rolled back must leave no progress behind.
			return next.step(ctx, e)
		})
		switch {
		case err != nil && begun:
			return model.CutShort("delete", err)
		case err != nil:
			return err
		case !next.done && time.Now().After(deadline):
			return model.CutShort("delete", fmt.Errorf("it has run for %s", deleteLimit))
		}
		progress = next
	}
	return nil
}

// deletion is how far a delete has come.
type deletion struct {
	target model.Target
	done   bool
	// lastComment is the last of the board's comments that has been deleted.
	lastComment string
	// remainder, unless nil, is what the next step shrinks. It belongs to the target or to one of its comments.
	remainder *likesrepo.Remainder
}

// step is one transaction of a delete.
func (d *deletion) step(ctx context.Context, e *edit.Edit) (err error) {
	if err := e.UseIndexes(ctx); err != nil {
		return err
	}
	// If PostgreSQL has gone back in time, Redis may have a copy of a target
	// that has no row. It gets one, so that the copy is deleted under its lock.
	var absent []string
	if d.target.Kind.BuiltIn() {
		if absent, err = e.Create(ctx, d.target.Kind, []string{d.target.ID}); err != nil {
			return err
		}
	}
	held, err := e.Take(ctx, d.target.Kind, []string{d.target.ID}, likesrepo.Wait)
	if d.done = len(held) == 0; err != nil || d.done {
		return err
	}
	if len(absent) > 0 { // The change feed must not tell of a target that never was.
		if err := e.Uncreate(ctx, d.target.Kind, absent); err != nil {
			return err
		}
	}
	if d.remainder != nil && len(absent) == 0 {
		return d.shrink(ctx, e)
	}

	room := deleteStep
	if d.target.Kind == model.Board {
		if room, err = d.deleteComments(ctx, e); err != nil || room <= 0 {
			return err
		}
	}
	deleted, _, err := d.deleteWhatFits(ctx, e, d.target.Kind, held, room)
	d.done = deleted == 1
	return err
}

// deleteComments returns the room that the step has left, which is more than 0 only if the board has no comment any more.
func (d *deletion) deleteComments(ctx context.Context, e *edit.Edit) (room int, err error) {
	// A comment may have joined the board between two steps, with an id that
	// an earlier step has passed. So the last look starts from the first id.
	fromStart := d.lastComment == ""
	for room = deleteStep; room > 0; {
		ids, err := e.CloseBoard(ctx, d.target.ID, d.lastComment, edit.Chunk)
		if err != nil || (len(ids) == 0 && fromStart) {
			return room, err
		}
		if len(ids) == 0 {
			d.lastComment, fromStart = "", true
			continue
		}
		if _, err := e.Take(ctx, model.Comment, ids, likesrepo.Wait); err != nil {
			return 0, err
		}
		var deleted int
		if deleted, room, err = d.deleteWhatFits(ctx, e, model.Comment, ids, room); err != nil {
			return 0, err
		}
		if deleted > 0 {
			d.lastComment = ids[deleted-1]
		}
	}
	return 0, nil
}

// deleteWhatFits deletes the first of ids, which are taken, for as long as their reactions fit in
// room. It returns how many that were, and the room that is left. A target that would
// fit in no step loses some of its reactions instead.
func (d *deletion) deleteWhatFits(ctx context.Context, e *edit.Edit, kind model.Kind, ids []string, room int) (deleted, left int, err error) {
	fit, reactions, over, err := e.Measure(ctx, kind, ids, room)
	switch {
	case err != nil:
	case fit > 0:
		err = e.Delete(ctx, kind, ids[:fit])
	case room == deleteStep:
		d.remainder, err = e.Shrink(ctx, *over, deleteStep)
	}
	return fit, room - reactions - fit, err
}

func (d *deletion) shrink(ctx context.Context, e *edit.Edit) (err error) {
	if of := d.remainder.Target; of != d.target {
		// The comment may have been moved to another board since the last step, and must then keep what it still has.
		rows, err := e.Lock(ctx, of.Kind, []string{of.ID}, likesrepo.Wait)
		if err != nil || len(rows) == 0 || rows[0].Parent != d.target.ID {
			d.remainder = nil
			return err
		}
		if _, err := e.Take(ctx, of.Kind, []string{of.ID}, likesrepo.Wait); err != nil {
			return err
		}
	}
	d.remainder, err = e.Shrink(ctx, *d.remainder, deleteStep)
	return err
}
