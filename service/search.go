package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository"
)

const (
	// searchWait bounds a request's retries and its wait for other work on the searches.
	searchWait = 10 * time.Second
	// DefaultRankingSize is the length of a ranking, unless the caller asks for another.
	DefaultRankingSize = 10
)

// Search counts and ranks one search. It takes no lock, and needs only Redis.
func (s *Service) Search(ctx context.Context, keyword Keyword) error {
	// A script sent to a silent Redis could only be answered with "unknown".
	if err := s.Breaker.Err(); err != nil {
		return err
	}
	// So could one that is cancelled.
	err := s.redis.CountSearch(context.WithoutCancel(ctx), string(keyword))
	if errors.Is(err, repository.ErrBacklog) {
		return OverloadedError(fmt.Sprintf(
			"unflushed searches have reached their limit of %d keywords", repository.MaxSearchBacklog))
	}
	return err
}

// SearchCount is how often keyword was searched for, of all time, flushed or not.
func (s *Service) SearchCount(ctx context.Context, keyword Keyword) (int64, error) {
	if err := s.Breaker.Err(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, searchWait)
	defer cancel()
	log, totals, err := s.readSearches(ctx, []string{string(keyword)})
	if err != nil {
		return 0, err
	}
	return totals[0].All + log.Unflushed, nil
}

// Forget removes every search for keyword that was counted before the call.
func (s *Service) Forget(ctx context.Context, keyword Keyword) error {
	return s.editKeyword(ctx, keyword, func(ctx context.Context) error {
		// With no search of it left in Redis, no older copy of Redis can bring one back.
		if err := s.flushSearches(ctx); err != nil {
			return notApplied(err)
		}
		return s.db.ForgetSearches(ctx, string(keyword))
	})
}

// Block keeps keyword out of the rankings. Its searches are still counted.
func (s *Service) Block(ctx context.Context, keyword Keyword) error {
	return s.editKeyword(ctx, keyword, func(ctx context.Context) error {
		room, err := s.db.Block(ctx, string(keyword))
		if err == nil && !room {
			return Invalidf("the blocklist is full: it holds at most %d keywords", repository.MaxBlocklist)
		}
		return err
	})
}

// Unblock lets keyword back into the rankings, with all its searches.
func (s *Service) Unblock(ctx context.Context, keyword Keyword) error {
	return s.editKeyword(ctx, keyword, func(ctx context.Context) error { return s.db.Unblock(ctx, string(keyword)) })
}

// Blocklist lists the blocked keywords.
func (s *Service) Blocklist(ctx context.Context, paging Paging) (Page[string], error) {
	return paginate(paging, "blocklist",
		func(after repository.Position, limit int) ([]string, error) { return s.db.Blocklist(ctx, after, limit) },
		func(last string) repository.Position { return repository.Position{ID: last} })
}

// editKeyword changes what PostgreSQL has on keyword, and then the rankings. A
// client that goes away does not stop it between the two.
func (s *Service) editKeyword(ctx context.Context, keyword Keyword, change func(context.Context) error) error {
	if err := s.Breaker.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), searchWait)
	defer cancel()
	if err := inTurn(ctx, change); err != nil {
		return err
	}
	if err := s.rerank(ctx, []string{string(keyword)}); err != nil {
		return fmt.Errorf("%w: saved, but not yet in the rankings: %s", repository.ErrOutcomeUnknown, err.Error())
	}
	return nil
}

// inTurn calls change again for as long as it fails for another's change of the searches.
func inTurn(ctx context.Context, change func(context.Context) error) error {
	for {
		err := change(ctx)
		if !errors.Is(err, repository.ErrBusy) {
			return err
		}
		if ctx.Err() != nil {
			return notApplied(err)
		}
	}
}
