package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
)

// tendInterval is how often a server looks for a window that has rolled.
const tendInterval = time.Second

// Ranking is the most searched keywords of a window. It comes from Redis alone,
// unless Redis has just restarted or lost its data.
func (s *Service) Ranking(ctx context.Context, window repository.Window, limit int) ([]repository.Ranked, error) {
	if err := s.Breaker.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, searchWait)
	defer cancel()
	for {
		ranking, err := s.redis.Ranking(ctx, window, limit)
		if !errors.Is(err, repository.ErrCold) {
			return ranking, err
		}
		if err := s.buildRankings(ctx); err != nil {
			return nil, err
		}
	}
}

// rerank sets keywords' places in every ranking, and whether they are blocked,
// from PostgreSQL. What was read before another install is read again, so an
// old total never replaces a newer one, or revives a forgotten keyword.
func (s *Service) rerank(ctx context.Context, keywords []string) error {
	for some := range slices.Chunk(keywords, repository.SearchBatchSize) {
		for done := false; !done; {
			var err error
			if done, err = s.rerankOnce(ctx, some); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) rerankOnce(ctx context.Context, keywords []string) (bool, error) {
	// Only one of several at once could succeed.
	if err := s.reranking.Acquire(ctx, 1); err != nil {
		return false, notApplied(err)
	}
	defer s.reranking.Release(1)
	log, totals, err := s.readSearches(ctx, keywords)
	if err != nil {
		return false, err
	}
	return s.redis.InstallTotals(ctx, log, totals)
}

// staleRankings gives a new stamp, by name, to each window that needs building.
// A stamp changes with each grain, and when the tables are written by other means.
func (s *Service) staleRankings(ctx context.Context) (repository.SearchLog, map[string]string, error) {
	log, err := s.redis.SearchLog(ctx, "")
	if err != nil {
		return log, nil, err
	}
	revision, err := s.db.SearchRevision(ctx)
	stamps := map[string]string{}
	for _, window := range repository.Windows() {
		if stamp := window.Start(log.Now).Format(time.RFC3339) + " " + revision; stamp != log.Built[window.Name] {
			stamps[window.Name] = stamp
		}
	}
	return log, stamps, err
}

// buildRankings brings the stale rankings up to date, in place and a batch at a time.
func (s *Service) buildRankings(ctx context.Context) error {
	// After a loss of Redis every reader comes here, and one does the work.
	if err := s.building.Acquire(ctx, 1); err != nil {
		return notApplied(fmt.Errorf("the rankings are being rebuilt: %w", err))
	}
	defer s.building.Release(1)

	log, stamps, err := s.staleRankings(ctx)
	if err != nil || len(stamps) == 0 {
		return err
	}
	var keywords []string
	for _, window := range repository.Windows() {
		if stamps[window.Name] != "" {
			some, err := s.contenders(ctx, window, log.Now)
			if err != nil {
				return err
			}
			keywords = append(keywords, some...)
		}
	}
	// Those in Redis go first. Their scores may be too high, and would push out the others.
	ranked, err := s.rankedKeywords(ctx, stamps)
	if err != nil {
		return err
	}
	if err := s.rerank(ctx, distinct(append(ranked, keywords...))); err != nil {
		return err
	}
	return s.redis.MarkBuilt(ctx, log, stamps)
}

// contenders lists the keywords that PostgreSQL would put in a ranking. The
// blocklist is built along with the ranking of all time.
func (s *Service) contenders(ctx context.Context, window repository.Window, now time.Time) ([]string, error) {
	top, err := s.db.TopKeywords(ctx, window, now)
	if err != nil || !window.AllTime() {
		return top, err
	}
	blocked, err := s.db.Blocklist(ctx, repository.Position{}, repository.MaxBlocklist)
	if err != nil {
		return nil, err
	}
	copied, err := s.redis.BlockedKeywords(ctx)
	return slices.Concat(top, blocked, copied), err
}

func (s *Service) rankedKeywords(ctx context.Context, stamps map[string]string) (keywords []string, err error) {
	for _, window := range repository.Windows() {
		if stamps[window.Name] != "" {
			some, err := s.redis.RankedKeywords(ctx, window)
			if err != nil {
				return nil, err
			}
			keywords = append(keywords, some...)
		}
	}
	return keywords, nil
}

// distinct keeps the first of each keyword.
func distinct(keywords []string) []string {
	seen := make(map[string]bool, len(keywords))
	return slices.DeleteFunc(keywords, func(keyword string) bool {
		repeat := seen[keyword]
		seen[keyword] = true
		return repeat
	})
}

// tendSearches rolls the windows and keeps the backlog short, whatever the flush interval.
func (s *Service) tendSearches(ctx context.Context) {
	failing := false
	every(ctx, tendInterval, func() {
		err := s.tendOnce(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("cannot keep the search rankings up to date; it will be tried again", "error", err)
		}
		failing = err != nil
	})
}

func (s *Service) tendOnce(ctx context.Context) error {
	log, stamps, err := s.staleRankings(ctx)
	if err == nil && earlySearchFlush(log) {
		err = s.flushSearches(ctx)
	}
	if err != nil || len(stamps) == 0 {
		return err
	}
	// The lock only saves servers from repeating each other's work.
	held, err := s.locker.Acquire(ctx, s.redis.Keys.RankingLock(), lock.WithWait(0), lock.WithFailFast())
	if errors.Is(err, lock.ErrTimeout) {
		return nil
	}
	if err == nil {
		defer func() { _ = held.Release() }() // Losing it did no harm.
	}
	if err := s.buildRankings(ctx); err != nil {
		return err
	}
	return inTurn(ctx, func(ctx context.Context) error { return s.db.PruneSearches(ctx, log.Now) })
}
