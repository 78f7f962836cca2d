package likes

import (
	"cmp"
	"context"
	"slices"

	"github.com/likelock/likelock/service/kinds"
	"github.com/likelock/likelock/service/model"
)

// Reader reads the present counts of targets. It takes no lock.
type Reader struct {
	read, readLikes model.ReadFunc
	kinds           *kinds.Registry
}

// NewReader returns a reader. readLikes is for reads that need no view count. It
// differs from read only where likes and views are counted in different stores.
func NewReader(read, readLikes model.ReadFunc, kinds *kinds.Registry) *Reader {
	return &Reader{read: read, readLikes: readLikes, kinds: kinds}
}

// Get reads one target, with the reactions of the caller's member. With OneCount that is a like.
func (r *Reader) Get(ctx context.Context, target model.Target, caller model.Caller, extent Extent) (model.State, error) {
	states, err := r.GetMany(ctx, target.Kind, []string{target.ID}, caller, extent)
	if err == nil && len(states) == 0 && !target.Kind.BuiltIn() {
		_, err = r.kinds.GetFresh(ctx, target.Kind, "") // The kind may be gone too.
	}
	if err != nil || len(states) == 0 {
		return model.State{}, cmp.Or(err, error(model.NotFoundError{Target: target}))
	}
	return states[0], nil
}

// GetMany reads targets in the order asked, leaving out those that do not exist
// for the caller. It takes a fixed number of round trips.
func (r *Reader) GetMany(ctx context.Context, kind model.Kind, ids []string, caller model.Caller, extent Extent) ([]model.State, error) {
	found, err := r.Read(ctx, kind, ids, caller.Member, extent)
	states := make([]model.State, 0, len(found))
	for _, state := range found {
		if state != nil && caller.Sees(state.Moderation) {
			states = append(states, *state)
		}
	}
	return states, err
}

// Read returns the state of each of ids with member's reactions, or nil for a target that does
// not exist. Unlike GetMany, it includes hidden targets.
func (r *Reader) Read(ctx context.Context, kind model.Kind, ids []string, member string, extent Extent) ([]*model.State, error) {
	lookups := model.Lookups(ids, member)
	switch {
	case len(ids) == 0:
		return nil, nil
	case extent == OneCount:
		return r.readLikes(ctx, kind, lookups)
	case extent == LikesAndViews:
		return r.read(ctx, kind, lookups)
	}

	spec, err := r.kinds.Get(ctx, kind, "")
	if err != nil {
		return nil, err
	}
	for i := range lookups {
		lookups[i].Detailed = true
	}
	states, err := r.read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(states, func(s *model.State) bool { return s != nil && s.KindsRevision != spec.Revision }) {
		if spec, err = r.kinds.GetFresh(ctx, kind, ""); err != nil {
			return nil, err
		}
	}
	for _, state := range states {
		if state != nil {
			state.Spec = spec
		}
	}
	return states, nil
}

// specFor gives the Spec of a target that is about to be created, or nil if extent needs none.
func (r *Reader) specFor(ctx context.Context, kind model.Kind, extent Extent) (*model.KindSpec, error) {
	if extent != Everything {
		return nil, nil
	}
	return r.kinds.GetFresh(ctx, kind, "")
}
