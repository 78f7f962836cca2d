package service

import (
	"context"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository"
)

// Searches reach PostgreSQL in batches, in order. A flush saves the oldest
// together with a mark that it has been saved, and then drops it from Redis. A
// batch at or before its log's mark is only dropped. So a flush can crash at any
// step, race another, or meet an older copy of Redis, and double nothing.
//
// A keyword's count is PostgreSQL's total plus what Redis has unflushed, except
// between those two steps. A reader that finds a batch there drops it itself.

// flushSearches saves the searches that were counted before it began.
func (s *Service) flushSearches(ctx context.Context) error {
	if s.redis == nil {
		return nil
	}
	log, err := s.redis.SealSearches(ctx)
	for last := log.Newest; err == nil && log.Head != nil && log.Head.Number <= last; {
		if err = s.flushBatch(ctx, log); err == nil {
			log, err = s.redis.SealSearches(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("searches: %w", err)
	}
	return nil
}

func (s *Service) flushBatch(ctx context.Context, log repository.SearchLog) error {
	ctx, cancel := context.WithTimeout(ctx, searchWait)
	defer cancel()
	if err := inTurn(ctx, func(ctx context.Context) error { return s.db.SaveSearches(ctx, log.Head) }); err != nil {
		return err
	}
	done, err := s.acknowledge(ctx, log)
	if err != nil || done {
		return err
	}
	// Redis may have lost the batch, and rebuilt its rankings before the commit.
	return s.rerank(ctx, log.Head.Keywords)
}

// acknowledge drops log's Head, which has been saved, unless log's turn has passed.
func (s *Service) acknowledge(ctx context.Context, log repository.SearchLog) (bool, error) {
	totals, err := s.db.SearchTotals(ctx, log.Head.Keywords, log.Now)
	if err != nil {
		return false, err
	}
	return s.redis.AcknowledgeSearches(ctx, log, totals)
}

// readSearches reads both stores so that no search is in both, and none in
// neither. The log tells of the first keyword.
func (s *Service) readSearches(ctx context.Context, keywords []string) (repository.SearchLog, []repository.SearchTotals, error) {
	for {
		log, err := s.redis.SearchLog(ctx, keywords[0])
		if err != nil {
			return log, nil, err
		}
		totals, err := s.db.SearchTotals(ctx, keywords, log.Now)
		if err != nil || log.Backlog == 0 {
			return log, totals, err
		}
		// Batches are saved in order. If the oldest is not saved even now,
		// none was when the totals were read.
		saved, err := s.db.HasSearches(ctx, log.Oldest())
		if err != nil || !saved {
			return log, totals, err
		}
		if log.Head == nil {
			continue // The batch was still open, and has been flushed since.
		}
		if _, err := s.acknowledge(ctx, log); err != nil {
			return log, nil, err
		}
	}
}

// earlySearchFlush says whether searches should not wait for the flush
// interval. Unflushed ones count in every window, so none may outstay the shortest.
func earlySearchFlush(log repository.SearchLog) bool {
	return log.Backlog >= repository.MaxSearchBacklog/10 || log.Age() > 30*time.Minute
}
