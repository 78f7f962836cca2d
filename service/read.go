package service

import (
	"context"

	"github.com/likelock/likelock/repository"
)

// MaxLookup is the most targets that one call may ask about.
const MaxLookup = 200

// Get reads one target, and member's like of it unless member is empty.
func (s *Service) Get(ctx context.Context, target repository.Target, member string) (repository.State, error) {
	return s.readOne(ctx, target, member, s.readWhole)
}

// GetLike is Get without the views, which may be in another store.
func (s *Service) GetLike(ctx context.Context, target repository.Target, member string) (repository.State, error) {
	return s.readOne(ctx, target, member, s.readLikes)
}

// GetMany reads targets in the order asked, leaving out those that do not
// exist. It takes a fixed number of round trips.
func (s *Service) GetMany(ctx context.Context, kind repository.Kind, ids []string, member string) ([]repository.State, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := s.readWhole(ctx, kind, lookupsOf(ids, member))
	states := make([]repository.State, 0, len(found))
	for _, state := range found {
		if state != nil {
			states = append(states, *state)
		}
	}
	return states, err
}

func lookupsOf(ids []string, member string) []repository.Lookup {
	lookups := make([]repository.Lookup, len(ids))
	for i, id := range ids {
		lookups[i] = repository.Lookup{ID: id, Member: member}
	}
	return lookups
}

// reader answers each lookup, with nil for a target that does not exist.
type reader func(context.Context, repository.Kind, []repository.Lookup) ([]*repository.State, error)

func (s *Service) readOne(ctx context.Context, target repository.Target, member string, read reader) (repository.State, error) {
	states, err := read(ctx, target.Kind, []repository.Lookup{{ID: target.ID, Member: member}})
	if err != nil {
		return repository.State{}, err
	}
	if states[0] == nil {
		return repository.State{}, NotFoundError{target}
	}
	return *states[0], nil
}

func (s *Service) readLikes(ctx context.Context, kind repository.Kind, lookups []repository.Lookup) ([]*repository.State, error) {
	return s.read(ctx, kind, lookups, s.regime.LikesBuffered, s.regime.LikesBuffered)
}

func (s *Service) readWhole(ctx context.Context, kind repository.Kind, lookups []repository.Lookup) ([]*repository.State, error) {
	if kind == repository.Comment {
		return s.readLikes(ctx, kind, lookups)
	}
	return s.read(ctx, kind, lookups, s.regime.LikesBuffered, s.regime.ViewsBuffered)
}

// read takes the likes and the views each from Redis or from PostgreSQL. It
// never loads a target: one that Redis lacks has nothing pending.
func (s *Service) read(ctx context.Context, kind repository.Kind, lookups []repository.Lookup, cachedLikes, cachedViews bool) ([]*repository.State, error) {
	if !cachedLikes && !cachedViews {
		return s.readStored(ctx, kind, lookups)
	}
	// Redis comes first. A copy that is not open cannot change, so if the row
	// has moved on from it by the second read, the row is the newer.
	copies, err := s.cache.Read(ctx, kind, lookups)
	if err != nil {
		return nil, err
	}
	var (
		states    = make([]*repository.State, len(lookups))
		unsettled []repository.Lookup
		positions []int
	)
	for i := range copies {
		if copies[i].Open && cachedLikes && cachedViews {
			states[i] = &copies[i].State
		} else {
			unsettled, positions = append(unsettled, lookups[i]), append(positions, i)
		}
	}
	if len(unsettled) == 0 {
		return states, nil
	}

	rows, err := s.readStored(ctx, kind, unsettled)
	if err != nil {
		return nil, err
	}
	for j, i := range positions {
		row, cached := rows[j], copies[i]
		if row != nil && (cached.Open || cached.Continues(row.Version, s.regime.ValidFrom)) {
			if cachedLikes {
				row.Likes, row.Liked = cached.Likes, cached.Liked
			}
			if cachedViews {
				row.Views = cached.Views
			}
		}
		states[i] = row
	}
	return states, nil
}
