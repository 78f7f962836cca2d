package search

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/redisx"
	searchrepo "github.com/likelock/likelock/repository/search"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/model"
)

// updateInterval is how often a server looks for a window that has rolled.
const updateInterval = time.Second

// Rankings reads the rankings in Redis, and keeps them up to date as their windows roll.
type Rankings struct {
	db      *searchrepo.Postgres
	redis   *searchrepo.Redis
	flusher *Flusher
	breaker *guard.Breaker
	locker  *lock.Locker
	lockKey string
	// building admits one goroutine to build.
	building *semaphore.Weighted
	updating *background.Group
}

// StartRankings updates the rankings in flusher's stores until Stop. Servers take turns at that under lockKey.
func StartRankings(flusher *Flusher, breaker *guard.Breaker, locker *lock.Locker, lockKey string, log *slog.Logger) *Rankings {
	r := &Rankings{
		db: flusher.db, redis: flusher.redis, flusher: flusher, breaker: breaker, locker: locker, lockKey: lockKey,
		building: semaphore.NewWeighted(1), updating: background.NewGroup(),
	}
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "cannot keep the search rankings up to date; it will be tried again", Recovered: "the search rankings are up to date again",
	}
	r.updating.Every(updateInterval, func(ctx context.Context) { failures.Report(ctx, r.update(ctx)) })
	return r
}

// Stop ends the updates.
func (r *Rankings) Stop() { r.updating.Stop() }

// Top is the most searched keywords of a window. It comes from Redis alone,
// unless Redis has just restarted or lost its data.
func (r *Rankings) Top(ctx context.Context, window searchrepo.Window, limit int) ([]searchrepo.Ranked, error) {
	if err := r.breaker.ErrFor(redisx.Searches); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	for {
		ranking, err := r.redis.Ranking(ctx, window, limit)
		if !errors.Is(err, model.ErrNotLoaded) {
			return ranking, err
		}
		if err := r.build(ctx); err != nil {
			return nil, err
		}
	}
}

// stale gives a new stamp, by name, to each window that needs building.
// A stamp changes with each grain, and when the tables are written by other means.
func (r *Rankings) stale(ctx context.Context) (searchrepo.Log, map[string]string, error) {
	log, err := r.redis.ReadLog(ctx, "")
	if err != nil {
		return log, nil, err
	}
	revision, err := r.db.Revision(ctx)
	stamps := map[string]string{}
	for _, window := range searchrepo.Windows() {
		if stamp := window.Start(log.Now).Format(time.RFC3339) + " " + revision; stamp != log.Built[window.Name] {
			stamps[window.Name] = stamp
		}
	}
	return log, stamps, err
}

// build brings the stale rankings up to date, in place and a batch at a time.
func (r *Rankings) build(ctx context.Context) error {
	// After a loss of Redis every reader comes here, and one does the work.
	if err := r.building.Acquire(ctx, 1); err != nil {
		return model.Unavailable(fmt.Errorf("the rankings are being rebuilt: %w", err))
	}
	defer r.building.Release(1)

	log, stamps, err := r.stale(ctx)
	if err != nil || len(stamps) == 0 {
		return err
	}
	var keywords []string
	for _, window := range searchrepo.Windows() {
		if stamps[window.Name] != "" {
			some, err := r.candidates(ctx, window, log.Now)
			if err != nil {
				return err
			}
			keywords = append(keywords, some...)
		}
	}
	// Those in Redis go first. Their scores may be too high, and would push out the others.
	ranked, err := r.rankedKeywords(ctx, stamps)
	if err != nil {
		return err
	}
	if err := r.flusher.rerank(ctx, distinct(append(ranked, keywords...))); err != nil {
		return err
	}
	return r.redis.MarkBuilt(ctx, log, stamps)
}

// candidates lists the keywords that PostgreSQL would put in a ranking. The
// blocklist is built along with the ranking of all time.
func (r *Rankings) candidates(ctx context.Context, window searchrepo.Window, now time.Time) ([]string, error) {
	top, err := r.db.TopKeywords(ctx, window, now)
	if err != nil || !window.AllTime() {
		return top, err
	}
	blocked, err := r.db.WholeBlocklist(ctx)
	if err != nil {
		return nil, err
	}
	copied, err := r.redis.BlockedKeywords(ctx)
	return slices.Concat(top, blocked, copied), err
}

func (r *Rankings) rankedKeywords(ctx context.Context, stamps map[string]string) (keywords []string, err error) {
	for _, window := range searchrepo.Windows() {
		if stamps[window.Name] != "" {
			some, err := r.redis.RankedKeywords(ctx, window)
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

// update rolls the windows, and keeps the backlog short whatever the flush interval.
func (r *Rankings) update(ctx context.Context) error {
	log, stamps, err := r.stale(ctx)
	if err == nil && needsEarlyFlush(log) {
		err = r.flusher.Flush(ctx)
	}
	if err != nil || len(stamps) == 0 {
		return err
	}
	// The lock only saves servers from repeating each other's work.
	held, err := r.locker.Acquire(ctx, r.lockKey, lock.WithWait(0), lock.WithFailFast())
	if errors.Is(err, lock.ErrTimeout) {
		return nil
	}
	if err == nil {
		defer func() { _ = held.Release() }() // Losing it did no harm.
	}
	if err := r.build(ctx); err != nil {
		return err
	}
	return retryBusy(ctx, func(ctx context.Context) error { return r.db.Prune(ctx, log.Now) })
}
