package search

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

// updateInterval is how often a server looks for a window that has rolled. While no search waits, and it has had
// no reader of a ranking, idlePause is.
const (
	updateInterval = time.Second
	idlePause      = 2500 * time.Millisecond
)

// Rankings reads the rankings in Redis, and keeps them up to date as their windows roll.
type Rankings struct {
	db      *postgres.Searches
	redis   *redisstore.Searches
	flusher *Flusher
	breaker *limit.Breaker
	locker  *lock.Locker
	lockKey string
	// floor is the Members of a FloorConfig.
	floor int
	// warnOfFloor logs, once, that the floor has left a ranking empty.
	warnOfFloor func()
	words       wordCache
	// building admits one goroutine to build.
	building *semaphore.Weighted
	updating *background.Group
	reads    atomic.Uint64
	// backlog says that searches were waiting at the last update.
	backlog bool
}

// StartRankings updates the rankings in flusher's stores until Stop. Servers take turns at that under lockKey.
func StartRankings(flusher *Flusher, breaker *limit.Breaker, locker *lock.Locker, lockKey string, floor int, log *slog.Logger) *Rankings {
	r := &Rankings{
		db: flusher.db, redis: flusher.redis, flusher: flusher, breaker: breaker, locker: locker, lockKey: lockKey,
		floor: floor, words: wordCache{db: flusher.db, loading: semaphore.NewWeighted(1)},
		building: semaphore.NewWeighted(1), updating: background.NewGroup(),
	}
	r.warnOfFloor = sync.OnceFunc(func() {
		log.Warn("--search-min-members leaves a ranking of searches empty for callers without the API key; "+
			"a search counts towards it only if it has a member or an anonymous address", "members", floor)
	})
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "cannot keep the search rankings up to date; it will be tried again", Recovered: "the search rankings are up to date again",
	}
	idle, err := background.Idle{Pause: idlePause}, error(nil)
	r.updating.Every(updateInterval, func(ctx context.Context) {
		if idle.Due(r.reads.Load(), r.backlog || err != nil) {
			err = r.update(ctx)
			failures.Report(ctx, err)
		}
	})
	return r
}

// Stop ends the updates.
func (r *Rankings) Stop() { r.updating.Stop() }

// update rolls the windows, and keeps the backlog short whatever the flush interval.
func (r *Rankings) update(ctx context.Context) error {
	now, err := r.look(ctx)
	r.backlog = now.Backlog > 0
	windows := model.SearchWindows()
	if err == nil {
		err = r.words.refresh(ctx, now.WordsVersion(), now.stamp(windows[0], now.Now))
	}
	if err == nil && needsEarlyFlush(now.SearchLog) {
		err = r.flusher.Flush(ctx)
	}
	if err != nil || !slices.ContainsFunc(windows[:], now.isStale) {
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
	if err := r.build(ctx, model.AllTimeSearches(), windows[0], windows[1], windows[2]); err != nil {
		return err
	}
	return retryBusy(ctx, func(ctx context.Context) error { return r.db.Prune(ctx, now.Now) })
}
