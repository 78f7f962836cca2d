package write

import (
	"cmp"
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
	// storeSkipsRevisions is set for Redis, which cannot check them, so the copies in memory must be fresh.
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
	if e.spec, err = kinds.Find(e.Target.Kind, ""); err != nil {
		return err
	}
	e.defined, e.mayNotAdd = model.Reaction{}, nil
	if !e.IsView() {
		// An emoji can still be taken back after its kind has stopped taking them.
		if e.defined, e.mayNotAdd = e.spec.Reaction(e.Reaction); e.mayNotAdd != nil && !model.IsEmoji(e.Reaction) {
			return e.mayNotAdd
		}
	}
	// A banned member may still take a reaction back, which a toggle may turn out to do.
	banned := r.bans.Banned(e.Caller.Member)
	if banned != nil && e.Effect&model.Unreact == 0 {
		return banned
	}
	// The refusals by a setting wait for the store, which knows whether this server's copy of the settings is out of date.
	e.mayNotAdd = cmp.Or(e.mayNotAdd, banned, e.refusalBySettings())
	e.create = e.mayNotAdd == nil && r.mayCreate(e.Write)
	return e.run.ctx.Err()
}

// refusalBySettings says why the write may add its reaction to no target, if that is so.
func (e *entry) refusalBySettings() error {
	switch {
	case e.IsView():
	case e.Caller.Guest && !e.defined.Guests:
		return model.Refusef(model.SignInRequired, "the reaction %s of a %s is not for guests", e.Reaction, e.Target.Kind)
	case e.defined.Retired:
		return model.Refusef(model.ReactionRetired, "the reaction %s of a %s is retired, and can only be taken back", e.Reaction, e.Target.Kind)
	}
	return nil
}

// refusalByTarget says why the write may not add its reaction to a target that is as assumed, if that is so.
func (e *entry) refusalByTarget(assumed *assumptions) error {
	switch {
	case assumed.state == model.Locked:
		return model.Refusef(model.TargetLocked, "%s %q is locked, and takes no new reaction", e.Target.Kind, e.Target.ID)
	case e.defined.OthersOnly && e.Caller.Member == assumed.owner:
		return model.Refusef(model.OwnTarget, "the owner of %s %q may not give it the reaction %s", e.Target.Kind, e.Target.ID, e.Reaction)
	}
	return nil
}
