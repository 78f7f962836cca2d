package service

import (
	"context"
	"errors"
	"time"

	"github.com/likelock/likelock/repository"
)

// maxLateReleases is how many windows of failed writes a server remembers to
// give back while Redis is unreachable.
const maxLateReleases = 10_000

// ClaimVisit says whether visit is the first in its window, and opens that. If
// the write then certainly fails, ReleaseVisit must follow. An error is always
// ErrUnavailable: the visit has been given back.
func (s *Service) ClaimVisit(ctx context.Context, visit repository.Visit, window time.Duration) (bool, error) {
	if err := s.Breaker.Err(); err != nil {
		return false, err
	}
	first, err := s.redis.ClaimVisit(context.WithoutCancel(ctx), visit, window)
	if err == nil {
		return first, nil
	}
	if errors.Is(err, repository.ErrOutcomeUnknown) {
		s.Breaker.Trip(err)
		s.releaseLater(visit)
	}
	return false, notApplied(err)
}

// ReleaseVisit gives back the window of a write that was not applied: at once,
// or else when Redis is reachable again.
func (s *Service) ReleaseVisit(ctx context.Context, visit repository.Visit) {
	if s.Breaker.Err() != nil || s.redis.ReleaseVisit(context.WithoutCancel(ctx), visit) != nil {
		s.releaseLater(visit)
	}
}

func (s *Service) releaseLater(visit repository.Visit) {
	select {
	case s.lateReleases <- visit:
	default: // The window runs out by itself.
	}
}

// releaseLate gives back the windows that Redis could not be told of.
func (s *Service) releaseLate(ctx context.Context) {
	for range len(s.lateReleases) {
		if s.Breaker.Err() != nil || ctx.Err() != nil {
			return
		}
		s.ReleaseVisit(ctx, <-s.lateReleases)
	}
}

// eraseVisits removes what the windows keep about a member.
func (s *Service) eraseVisits(ctx context.Context, member string) error {
	if s.redis == nil {
		return nil
	}
	return s.redis.EraseVisits(ctx, member)
}
