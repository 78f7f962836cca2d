package search

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

// Flusher moves searches from Redis to PostgreSQL, and their totals back into the rankings.
type Flusher struct {
	db    *postgres.Searches
	redis *redisstore.Searches
	// reranking admits one goroutine to rerankOnce.
	reranking *semaphore.Weighted
	onRewind  func()
	log       *slog.Logger
}

// NewFlusher returns a flusher, which needs no stopping. It calls onRewind when
// it finds that PostgreSQL has lost searches which were flushed.
func NewFlusher(db *postgres.Searches, redis *redisstore.Searches, onRewind func(), log *slog.Logger) *Flusher {
	return &Flusher{db: db, redis: redis, reranking: semaphore.NewWeighted(1), onRewind: onRewind, log: log}
}

// Flush saves the searches that were counted before it began.
func (f *Flusher) Flush(ctx context.Context) error {
	if waiting, err := f.redis.HasUnflushed(ctx); err == nil && !waiting {
		return nil // This costs an idle server one command, and a seal a dozen.
	}
	log, err := f.redis.Seal(ctx)
	for last := log.Newest; err == nil && log.Head != nil && log.Head.Number <= last; {
		if err = f.flushBatch(ctx, log); err == nil {
			log, err = f.redis.Seal(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("searches: %w", err)
	}
	return nil
}

func (f *Flusher) flushBatch(ctx context.Context, log redisstore.SearchLog) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	if err := f.checkFlushed(ctx, log); err != nil {
		return err
	}
	// Searches that waited in Redis through an upgrade may be in the spellings of format 1.
	spellings := model.Misspelled(log.Head.Keywords...)
	if err := retryBusy(ctx, func(ctx context.Context) error { return f.db.Save(ctx, log.Head.Respelled(spellings)) }); err != nil {
		return err
	}
	done, err := f.acknowledge(ctx, log)
	if err != nil {
		return err
	}
	changed := slices.Collect(maps.Values(spellings))
	if !done {
		// Redis may have lost the batch, and rebuilt its rankings before the commit.
		changed = append(changed, log.Head.Keywords...)
	}
	return f.rerank(ctx, changed)
}

// acknowledge drops log's Head, which has been saved, unless log's turn has passed.
func (f *Flusher) acknowledge(ctx context.Context, log redisstore.SearchLog) (bool, error) {
	totals, err := f.db.Totals(ctx, log.Head.Keywords, log.Now)
	if err != nil {
		return false, err
	}
	return f.redis.Acknowledge(ctx, log, totals)
}

// readBoth reads the totals in PostgreSQL and the log in Redis so that each search is counted
// in exactly one of them. The log's Unflushed is the count for keywords[0].
func (f *Flusher) readBoth(ctx context.Context, keywords []string) (redisstore.SearchLog, []model.SearchTotals, error) {
	for {
		log, err := f.redis.ReadLog(ctx, keywords[0])
		if err != nil {
			return log, nil, err
		}
		totals, err := f.db.Totals(ctx, keywords, log.Now)
		if err != nil || log.Backlog == 0 {
			return log, totals, err
		}
		// Batches are saved in order. If the oldest is not saved even now,
		// none was when the totals were read.
		saved, err := f.db.Has(ctx, log.Oldest())
		if err != nil || !saved {
			return log, totals, err
		}
		if log.Head == nil {
			continue // The batch was still open, and has been flushed since.
		}
		if _, err := f.acknowledge(ctx, log); err != nil {
			return log, nil, err
		}
	}
}

// needsEarlyFlush says whether searches should not wait for the flush
// interval. Unflushed ones count in every window, so none may outstay the shortest.
func needsEarlyFlush(log redisstore.SearchLog) bool {
	return log.Backlog >= model.MaxSearchBacklog/10 || log.Age() > 30*time.Minute
}

// rerank sets keywords' places in every ranking, and whether they are blocked,
// from PostgreSQL. What was read before another install is read again, so an
// old total never replaces a newer one, or revives a forgotten keyword.
func (f *Flusher) rerank(ctx context.Context, keywords []string) error {
	for some := range slices.Chunk(keywords, model.SearchBatchSize) {
		for done := false; !done; {
			var err error
			if done, err = f.rerankOnce(ctx, some); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Flusher) rerankOnce(ctx context.Context, keywords []string) (bool, error) {
	// Each install ends the turn that the others read in, so of several at once only one could succeed.
	if err := f.reranking.Acquire(ctx, 1); err != nil {
		return false, model.Unavailable(err)
	}
	defer f.reranking.Release(1)
	log, totals, err := f.readBoth(ctx, keywords)
	if err != nil {
		return false, err
	}
	return f.redis.InstallTotals(ctx, log, totals)
}
