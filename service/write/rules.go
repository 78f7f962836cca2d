package write

import (
	"context"
	"time"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

// rules is what a server knows of the kinds and the bans. A committer asks it as it
// makes each batch, so that a write which has waited is judged as of then.
type rules struct {
	kinds     *targets.Kinds
	bans      *moderation.Bans
	mayCreate func(*model.Write) bool
	// storeSkipsRevisions is set for Redis, which cannot check them, so the bans in memory must be fresh.
	storeSkipsRevisions bool
}

// current gives the kinds to make a batch by, and the revisions for the store to check.
func (r rules) current() (*model.Kinds, model.Revisions) {
	if r.storeSkipsRevisions {
		r.bans.AwaitFresh()
	}
	kinds := r.kinds.Current()
	return kinds, model.Revisions{Kinds: kinds.Revision, Bans: r.bans.Revision()}
}

func (r rules) refresh(ctx context.Context) error {
	if err := r.kinds.Refresh(ctx); err != nil {
		return err
	}
	return r.bans.Refresh(ctx)
}

// check says why e must not go into a batch now, if it must not. Otherwise it notes in e how it is to be folded.
func (r rules) check(e *entry, now time.Time, kinds *model.Kinds) (err error) {
	switch {
	case e.run.firstFailed < e.index:
		return model.ErrAfterFailure
	case now.After(e.Deadline):
		return model.ErrWaitedTooLong
	}
	if e.spec, err = kinds.Find(e.Target.Kind, e.Reaction); err != nil {
		return err
	}
	e.create = r.mayCreate(e.Write)
	// A banned member may still take a reaction back, which a toggle may turn out to do.
	e.mayNotAdd = r.bans.Banned(e.Caller.Member)
	if e.mayNotAdd != nil && e.Effect&model.Unreact == 0 {
		return e.mayNotAdd
	}
	return e.run.ctx.Err()
}
