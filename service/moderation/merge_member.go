package moderation

import (
	"context"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// MergeMember gives a member's reactions, voids and targets to another. A ban stays where it is.
func (m *Moderator) MergeMember(ctx context.Context, member, into string) error {
	if member == into {
		return model.InvalidError("into must be another member; one cannot be merged into themselves")
	}
	until, err := m.settle(ctx, member)
	if err != nil {
		return err
	}
	adopt := func(ctx context.Context, e *targets.Edit, removed []model.Given) error {
		for i := range removed {
			removed[i].Member = into
		}
		_, err := e.Adopt(ctx, removed, model.ByMerge)
		return err
	}
	// The voids move before the reactions, so that a restore in between gives its reactions to into. They move
	// again afterwards, since a void that was made meanwhile may have set some of the reactions aside.
	return m.inSteps(ctx, "merge",
		m.finishVoids(member),
		m.reassignVoids(member, into),
		m.takeBack(postgres.MemberPick{Member: member, Until: until}, model.ByMerge, adopt),
		m.reassignVoids(member, into),
		m.reassign(member, into))
}

// finishVoids is the step that finishes a member's voids which were cut short. After a merge, their reactions could
// not be told from those of the other member.
func (m *Moderator) finishVoids(member string) step {
	var finish step
	return func(ctx context.Context) (bool, error) {
		if finish == nil {
			void, err := m.config.Voids.Unfinished(ctx, member)
			if err != nil || void == nil {
				return false, err
			}
			finish = m.finishVoid(void)
		}
		more, err := finish(ctx)
		if !more && err == nil {
			finish = nil
		}
		return true, err
	}
}
