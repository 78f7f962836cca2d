package moderation

import (
	"cmp"
	"context"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// mergeStep is how many reactions one step of a merge moves. Both targets are held meanwhile: at 500, a like waited 200 ms.
const mergeStep = 150

// MergeTarget gives a target's reactions, views, days and children to another of its kind, and deletes it. If the other
// does not exist, it is created as a copy, which makes this a rename. A target that does not exist is no error.
func (m *Moderator) MergeTarget(ctx context.Context, from model.Target, intoID string) error {
	merge := &targetMerge{from: from, into: model.Target{Kind: from.Kind, ID: intoID}}
	if merge.from == merge.into {
		return model.InvalidError("into must be another target; one cannot be merged into itself")
	}
	if _, err := m.config.Kinds.Fresh(ctx, from.Kind, ""); err != nil {
		return err
	}
	// An id may hold a colon. But if it starts like another target, it is more likely a mistake than a new name.
	if named, err := model.ParseTarget(intoID); err == nil && m.config.Kinds.Current().Specs[named.Kind] != nil {
		merge.mayNotCreate = model.Invalidf("into must be the id of a %s, without a kind, since targets of different kinds cannot be merged; "+
			"if %q is meant as an id, create that %[1]s first", from.Kind, intoID)
	}
	defer m.sweepSoon()
	return m.inSteps(ctx, "merge", func(ctx context.Context) (more bool, err error) {
		var next targetMerge // A transaction that is rolled back must leave the progress as it was.
		err = m.config.Editor.Do(ctx, m.config.Store.Job, func(ctx context.Context, e *targets.Edit) (err error) {
			next = *merge
			if more, err = next.step(ctx, e); err != nil {
				return err
			}
			return e.Keep(ctx)
		})
		if err != nil {
			return false, err
		}
		*merge = next
		return more, nil
	})
}

// targetMerge is one call's progress with a merge. It only saves work, so a repeat needs none of it.
type targetMerge struct {
	from, into model.Target
	// mayNotCreate, unless nil, is the refusal if into does not exist.
	mayNotCreate error
	checked      bool
	// member is the one whose reactions the last step ended with.
	member string
}

// step is one transaction. The last one moves all that is left and deletes the source, so no view is counted twice.
func (t *targetMerge) step(ctx context.Context, e *targets.Edit) (more bool, err error) {
	from, into, err := t.take(ctx, e)
	if err != nil || from == nil {
		return false, err
	}
	if !t.checked {
		if err := e.CheckAdoption(ctx, t.from, into); err != nil {
			return false, err
		}
		t.checked = true
	}
	if moved, err := moveSomeChildren(ctx, e, t.from, t.into); err != nil || moved {
		return true, err
	}
	if more, err := t.moveSomeReactions(ctx, e, from, into); err != nil || more {
		return true, err
	}

	views := &model.Batch{Cause: model.ByMerge, Changes: []*model.Change{{Target: t.into, Views: from.Views}}}
	if err := e.Write(ctx, views); err != nil {
		return false, err
	}
	if err := e.MoveHistory(ctx, from, into); err != nil {
		return false, err
	}
	return false, e.Delete(ctx, []*model.Snapshot{from}, []*model.Snapshot{from}, model.ByMerge)
}

// take takes both targets, and seals the source, so that it gains no child. from is nil if the source does not exist.
func (t *targetMerge) take(ctx context.Context, e *targets.Edit) (from, into *model.Snapshot, err error) {
	both := []model.Target{t.from, t.into}
	// Both are locked first, in the one order that all merges keep.
	if _, err := e.Lock(ctx, both, postgres.Wait); err != nil {
		return nil, nil, err
	}
	if sealed, err := e.Lock(ctx, []model.Target{t.from}, postgres.Seal); err != nil || len(sealed) == 0 {
		return nil, nil, err
	}
	rows, err := e.TakeToKeep(ctx, both, postgres.Wait)
	for _, row := range rows {
		if row.Target == t.from {
			from = row
		} else {
			into = row
		}
	}
	if err != nil || into != nil {
		return from, into, err
	}
	if t.mayNotCreate != nil {
		return nil, nil, t.mayNotCreate
	}

	created, err := e.Create(ctx, []model.Target{t.into})
	if err != nil || len(created) == 0 {
		return nil, nil, cmp.Or(err, model.ErrBusy) // Someone else has just created it.
	}
	if rows, err = e.Take(ctx, created, postgres.Wait); err != nil {
		return nil, nil, err
	}
	model.Patch{Parent: &from.Parent, Owner: &from.Owner, Tags: &from.Tags, State: &from.OwnState, CreatedAt: &from.CreatedAt}.Apply(rows[0])
	return from, rows[0], e.Rearrange(ctx, rows)
}

func moveSomeChildren(ctx context.Context, e *targets.Edit, from, into model.Target) (moved bool, err error) {
	for children, err := range e.Children(ctx, []model.Target{from}) {
		if err != nil {
			return false, err
		}
		children = children[:min(len(children), targets.EditChunk)]
		if err := e.Claim(ctx, children); err != nil {
			return false, err
		}
		for _, child := range children {
			child.Parent = into
		}
		return true, e.Rearrange(ctx, children)
	}
	return false, nil
}

// moveSomeReactions says that there are no more only if it has looked from the start.
func (t *targetMerge) moveSomeReactions(ctx context.Context, e *targets.Edit, from, into *model.Snapshot) (more bool, err error) {
	given, err := e.SomeOfTarget(ctx, from, t.member, mergeStep)
	if err != nil {
		return false, err
	}
	more, t.member = t.member != "", ""
	if len(given) == mergeStep {
		more, t.member = true, given[mergeStep-1].Member
	}
	if given, err = e.TakeBack(ctx, given, model.ByMerge); err != nil {
		return false, err
	}
	for i := range given {
		given[i].Target, given[i].Key = into.Target, into.Key
	}
	_, err = e.Adopt(ctx, given, model.ByMerge)
	return more, err
}
