package targets

import (
	"context"

	"github.com/likelock/likelock/service/model"
)

// Get reads one target, with the reactions of the caller's member.
func (s *Service) Get(ctx context.Context, target model.Target, caller model.Caller, needs model.Parts) (model.Snapshot, error) {
	found, err := s.ReadAs(ctx, caller, []model.Lookup{{Target: target, Member: caller.Member, Needs: needs}})
	switch {
	case err != nil:
		return model.Snapshot{}, err
	case found[0] == nil:
		return model.Snapshot{}, model.NotFoundError{Target: target}
	}
	return *found[0], nil
}

// ReadAs is Read, and also gives nil for a target that is hidden from caller.
func (s *Service) ReadAs(ctx context.Context, caller model.Caller, lookups []model.Lookup) ([]*model.Snapshot, error) {
	found, err := s.Read(ctx, lookups)
	for i, target := range found {
		if target != nil && !caller.Sees(target.State) {
			found[i] = nil
		}
	}
	return found, err
}

// Read answers each lookup, with nil for a target that does not exist. It takes no lock and a fixed
// number of round trips, and sees every write that was answered before it began.
func (s *Service) Read(ctx context.Context, lookups []model.Lookup) ([]*model.Snapshot, error) {
	if len(lookups) == 0 {
		return nil, nil
	}
	found, err := s.buffer.Read(ctx, lookups, s.stored.read)
	if err != nil {
		return nil, err
	}
	kinds := s.kinds.Current()
	for i, lookup := range lookups {
		spec, err := kinds.Find(lookup.Kind, "")
		if err != nil {
			return nil, err
		}
		if found[i] != nil {
			found[i].Spec = spec
		}
	}
	return found, nil
}

// readStored also brings the kinds up to date, so that they know of every private reaction that it has read.
func (s *Service) readStored(ctx context.Context, lookups []model.Lookup) ([]*model.Snapshot, error) {
	found, revision, err := s.store.Read(ctx, lookups)
	if err == nil && revision != s.kinds.Current().Revision {
		err = s.kinds.Refresh(ctx)
	}
	return found, err
}
