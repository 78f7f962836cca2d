package service

import (
	"context"

	"github.com/likelock/likelock/repository"
)

// MiscountedCopies finds the targets whose like count in Redis is not the
// number of members there.
func (s *Service) MiscountedCopies(ctx context.Context) ([]repository.Tally, error) {
	var wrong []repository.Tally
	if !s.regime.LikesBuffered {
		return nil, nil
	}
	for kind, shard := range s.shards() {
		for ids, err := range s.cache.Loaded(ctx, kind, shard) {
			if err != nil {
				return nil, err
			}
			found, err := s.cache.Miscounted(ctx, kind, ids)
			if err != nil {
				return nil, err
			}
			wrong = append(wrong, found...)
		}
	}
	return wrong, nil
}
