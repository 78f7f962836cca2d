package moderation

import (
	"context"
	"maps"
	"slices"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// eraseStep is how many of a member's reactions, or of their targets, one step of an erasure takes.
const eraseStep = 10 * targets.EditChunk

// Erase removes all that is kept about a member, lowers the counts that they had raised,
// and clears them as an owner. A ban stays.
func (m *Moderator) Erase(ctx context.Context, member string) error {
	ctx, cancel := context.WithTimeout(ctx, stepsLimit)
	defer cancel()
	if err := m.config.Bans.AwaitSpread(ctx, member); err != nil {
		return model.Unavailable(err)
	}
	// Redis comes before PostgreSQL, so that a reaction which is flushed in between is still found.
	unflushed, err := m.config.Buffer.Unflushed(ctx, member)
	if err != nil {
		return model.Unavailable(err)
	}
	return inSteps(ctx, "erasure",
		func(ctx context.Context) (bool, error) {
			given := unflushed
			unflushed = nil
			return m.takeBack(ctx, member, given, model.ByErasure)
		},
		m.eraseStored(member),
		func(ctx context.Context) (bool, error) { return m.disown(ctx, member) },
		func(ctx context.Context) (bool, error) {
			for _, erase := range m.config.Erasers {
				if err := erase(ctx, member); err != nil {
					return false, err
				}
			}
			return false, m.config.Bans.store.ForgetLifted(ctx, member)
		})
}

// eraseStored is the step that removes the member's reactions that PostgreSQL has. It ends with the first page that is
// not full. If it waited for an empty one, a member who goes on reacting could keep it from ever ending.
func (m *Moderator) eraseStored(member string) step {
	left := true
	return func(ctx context.Context) (bool, error) {
		if !left {
			return false, nil
		}
		given, more, err := m.config.Store.SomeOfMember(ctx, member, eraseStep)
		left = more
		if err != nil || len(given) == 0 {
			return more, err
		}
		return m.takeBack(ctx, member, given, model.ByErasure)
	}
}

// takeBack removes some of a member's reactions, whatever their targets' states. It says whether it may have changed any.
func (m *Moderator) takeBack(ctx context.Context, member string, given []model.Given, cause model.Cause) (begun bool, err error) {
	changes := map[model.Target]*model.Change{}
	for _, g := range given {
		if changes[g.Target] == nil {
			changes[g.Target] = &model.Change{Target: g.Target}
		}
		changes[g.Target].Add(member, model.ReactionChange{Name: g.Reaction, Effect: model.Unreact})
	}
	err = m.config.Editor.Change(ctx, slices.SortedFunc(maps.Keys(changes), model.Target.Compare), false,
		func(ctx context.Context, e *targets.Edit, rows []*model.Snapshot) ([]*model.Change, error) {
			begun = true
			batch := &model.Batch{Cause: cause}
			for _, row := range rows {
				batch.Changes = append(batch.Changes, changes[row.Target])
			}
			return batch.Changes, e.Write(ctx, batch)
		})
	// Every target may have been deleted meanwhile. The member's other reactions must still be looked for.
	return begun || (err == nil && len(given) > 0), err
}

func (m *Moderator) disown(ctx context.Context, member string) (more bool, err error) {
	var cleared int64
	err = m.config.Editor.Do(ctx, m.config.Store.Job, func(ctx context.Context, e *targets.Edit) (err error) {
		cleared, err = e.Disown(ctx, member, eraseStep)
		return err
	})
	return cleared > 0 && err == nil, err
}
