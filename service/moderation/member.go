package moderation

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// memberStep is how many of a member's reactions, or of their targets, one step takes.
const memberStep = 10 * targets.EditChunk

// Summary says how much is stored about a member, and so how much a job would touch.
func (m *Moderator) Summary(ctx context.Context, member string) (model.MemberSummary, error) {
	return m.config.Store.Summary(ctx, member)
}

// settle has PostgreSQL store all the reactions that a member has at present, and gives a time by which they were made.
// A job takes no later ones, or a member who goes on reacting could keep it from ever ending.
func (m *Moderator) settle(ctx context.Context, member string) (until time.Time, err error) {
	unflushed, err := m.config.Buffer.Unflushed(ctx, member)
	if err == nil {
		// Taking a target saves what its copy has pending.
		err = m.config.Editor.Change(ctx, targetsOf(unflushed), false, func(context.Context, *targets.Edit, []*model.Snapshot) error { return nil })
	}
	if err == nil {
		until, err = m.config.Store.LatestOf(ctx, member)
	}
	if err != nil && !errors.Is(err, model.ErrWaitedTooLong) {
		err = model.Unavailable(err) // Whatever became of the flush, the job has changed nothing.
	}
	return until, err
}

func targetsOf(given []model.Given) (all []model.Target) {
	for _, g := range given {
		if !g.IsZero() {
			all = append(all, g.Target)
		}
	}
	return all
}

// thenFunc does something with reactions that the same edit has just removed.
type thenFunc func(ctx context.Context, e *targets.Edit, removed []model.Given) error

// takeBack is the step that removes the reactions which pick picks, and passes them to then unless that is nil.
func (m *Moderator) takeBack(pick postgres.MemberPick, cause model.Cause, then thenFunc) step {
	var last model.Given
	return func(ctx context.Context) (more bool, err error) {
		listed, err := m.config.Store.SomeOfMember(ctx, pick, last, memberStep)
		if err != nil || len(listed) == 0 {
			// A reaction may have changed after it was listed, or have been moved by a merge. So the
			// work ends only when a look from the start finds nothing.
			more, last = err == nil && last.Key != 0, model.Given{}
			return more, err
		}
		byKey := map[int64][]model.Given{}
		for _, g := range listed {
			byKey[g.Key] = append(byKey[g.Key], g)
		}
		err = m.config.Editor.Change(ctx, targetsOf(listed), false, func(ctx context.Context, e *targets.Edit, rows []*model.Snapshot) error {
			more = true
			var given []model.Given
			for _, row := range rows {
				given = append(given, byKey[row.Key]...)
			}
			removed, err := e.TakeBack(ctx, given, cause)
			if err != nil || then == nil {
				return err
			}
			return then(ctx, e, removed)
		})
		if err != nil {
			return more, err
		}
		last = listed[len(listed)-1]
		return true, nil
	}
}

// reassign is the step that gives a member's targets to another, or to nobody if that is empty.
func (m *Moderator) reassign(member, to string) step {
	return func(ctx context.Context) (more bool, err error) {
		owned, err := m.config.Store.SomeOwned(ctx, member, memberStep)
		if err != nil || len(owned) == 0 {
			return false, err
		}
		return true, m.config.Editor.Change(ctx, owned, false, func(ctx context.Context, e *targets.Edit, rows []*model.Snapshot) error {
			for _, row := range rows {
				if row.Owner == member {
					row.Owner = to
				}
			}
			return e.Update(ctx, rows)
		})
	}
}

// reassignVoids is the step that has the voids which name a member name another, or no owner if that is empty.
func (m *Moderator) reassignVoids(member, to string) step {
	return func(ctx context.Context) (bool, error) { return m.config.Voids.Reassign(ctx, member, to) }
}
