package mode

import (
	"context"

	moderepo "github.com/likelock/likelock/repository/mode"
	"github.com/likelock/likelock/service/model"
)

// Upgraded returns a check that fails while a server of an earlier release is running, which
// is one with format 1 in likelock.servers. Such a server knows nothing of kinds, moderation
// states, labels, bans, blocked words, the change feed and the scores. It would ignore them in a
// write, and leave them behind in a delete or an erasure.
func Upgraded(store *moderepo.Store) func(context.Context) error {
	return func(ctx context.Context) error {
		old, err := store.OldServers(ctx, heartbeatTTL)
		if err == nil && old > 0 {
			return model.Refusef(model.UpgradeInProgress, "%d of the servers still run an earlier release, which lacks this feature; upgrade them first", old)
		}
		return err
	}
}
