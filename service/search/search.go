package search

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

const (
	// waitLimit bounds a request's retries and its wait for other work on the searches.
	waitLimit = 10 * time.Second
	// DefaultRankingSize is the length of a ranking, unless the caller asks for another.
	DefaultRankingSize = 10
)

// Service counts searches, and edits what is stored about a keyword.
type Service struct {
	db      *postgres.Searches
	redis   *redisstore.Searches
	flusher *Flusher
	breaker *limit.Breaker
	windows *limit.Windows
	window  time.Duration
	floor   *Floor
	quota   *Quota
}

// New returns a service on flusher's stores. window is the time in which a
// member counts once for a keyword, or 0 if the operator set none.
func New(
	flusher *Flusher, floor *Floor, quota *Quota, breaker *limit.Breaker, windows *limit.Windows, window time.Duration,
) *Service {
	return &Service{
		db: flusher.db, redis: flusher.redis, flusher: flusher, breaker: breaker,
		windows: windows, window: window, floor: floor, quota: quota,
	}
}

// Count counts and ranks one search, unless it repeats one within the caller's
// window or is over the caller's quota. It takes no lock, and needs only Redis.
func (s *Service) Count(ctx context.Context, caller model.Caller, keyword Keyword) (counted bool, err error) {
	if err := s.breaker.ErrFor(redisx.Searches); err != nil {
		return false, err
	}
	if admitted, err := s.quota.admit(ctx, caller, keyword); !admitted {
		return false, err
	}
	return s.windows.Once(ctx, caller, "search "+string(keyword), s.window, func() error {
		// Refuse now if Redis is down, and ignore cancellation. A script that is
		// cut off may still have run, and the caller would get 504.
		if err := s.breaker.ErrFor(redisx.Searches); err != nil {
			return err
		}
		ctx := context.WithoutCancel(ctx)
		err := s.redis.Count(ctx, string(keyword))
		if err == nil {
			s.floor.note(ctx, caller, keyword)
		}
		return err
	})
}

// Total is how often keyword was searched for, of all time, flushed or not.
func (s *Service) Total(ctx context.Context, keyword Keyword) (int64, error) {
	if err := s.breaker.ErrFor(redisx.Searches); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	log, totals, err := s.flusher.readBoth(ctx, []string{string(keyword)})
	if err != nil {
		return 0, err
	}
	return totals[0].All + log.Unflushed, nil
}

// Forget removes every search for keyword that was counted before the call.
func (s *Service) Forget(ctx context.Context, keyword Keyword) error {
	return s.editKeyword(ctx, keyword, func(ctx context.Context) error {
		// With no search of it left in Redis, no older copy of Redis can bring one back.
		if err := s.flusher.Flush(ctx); err != nil {
			return model.Unavailable(err)
		}
		if err := s.flusher.dropSearchers(ctx, func(_, searched string) bool { return searched == string(keyword) }); err != nil {
			return err
		}
		return s.db.Forget(ctx, string(keyword))
	})
}

// Block keeps keyword out of the rankings. Its searches are still counted.
func (s *Service) Block(ctx context.Context, keyword Keyword) error {
	return s.editKeyword(ctx, keyword, func(ctx context.Context) error {
		room, err := s.db.Block(ctx, string(keyword))
		if err == nil && !room {
			return model.Invalidf("the blocklist is full: it holds at most %d keywords", postgres.MaxBlocklist)
		}
		return err
	})
}

// Unblock lets keyword back into the rankings, with all its searches.
func (s *Service) Unblock(ctx context.Context, keyword Keyword) error {
	return s.editKeyword(ctx, keyword, func(ctx context.Context) error { return s.db.Unblock(ctx, string(keyword)) })
}

// Blocklist lists the blocked keywords.
func (s *Service) Blocklist(ctx context.Context, paging model.Paging) (model.Page[string], error) {
	return model.Paginate(paging, "blocklist",
		func(after model.Position, limit int) ([]string, error) { return s.db.Blocklist(ctx, after, limit) },
		func(last string) model.Position { return model.Position{ID: last} })
}

// editKeyword changes what PostgreSQL has on keyword, and then its places in the rankings.
func (s *Service) editKeyword(ctx context.Context, keyword Keyword, change func(context.Context) error) error {
	return s.edit(ctx, change, func(ctx context.Context) error { return s.flusher.rerank(ctx, []string{string(keyword)}) })
}

// edit calls change for PostgreSQL, and then publish for Redis. A client that goes away does not stop it between the two.
func (s *Service) edit(ctx context.Context, change, publish func(context.Context) error) error {
	if err := s.breaker.ErrFor(redisx.Searches); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), waitLimit)
	defer cancel()
	if err := retryBusy(ctx, change); err != nil {
		return err
	}
	if err := publish(ctx); err != nil {
		return fmt.Errorf("%w: saved, but not yet in the rankings: %s", model.ErrOutcomeUnknown, err.Error())
	}
	return nil
}

// retryBusy calls change again for as long as another transaction on the searches is in its way.
func retryBusy(ctx context.Context, change func(context.Context) error) error {
	for {
		err := change(ctx)
		if !errors.Is(err, model.ErrBusy) {
			return err
		}
		if ctx.Err() != nil {
			return model.Unavailable(err)
		}
	}
}
