package moderation

import (
	"context"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

// Erase removes all that is kept about a member, lowers the counts that they had raised,
// and clears them as an owner. A ban stays.
func (m *Moderator) Erase(ctx context.Context, member string) error {
	ctx, cancel := context.WithTimeout(ctx, stepsLimit)
	defer cancel()
	if err := m.config.Bans.AwaitSpread(ctx, member); err != nil {
		return model.Unavailable(err)
	}
	until, err := m.settle(ctx, member)
	if err != nil {
		return err
	}
	eraseVoids := func(ctx context.Context) (bool, error) { return m.config.Voids.EraseSome(ctx, member, memberStep) }
	// The voids come first, so that none can bring a reaction back afterwards. They come again after
	// the reactions, since a void that was made meanwhile may have set some of those aside.
	return m.inSteps(ctx, "erasure",
		eraseVoids,
		m.takeBack(postgres.MemberPick{Member: member, Until: until}, model.ByErasure, nil),
		eraseVoids,
		m.reassign(member, ""),
		m.reassignVoids(member, ""),
		once(func(ctx context.Context) error {
			for _, erase := range m.config.Erasers {
				if err := erase(ctx, member); err != nil {
					return err
				}
			}
			return m.config.Bans.store.ForgetLifted(ctx, member)
		}))
}
