package search

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

const (
	// MaxFloor bounds the digests that are kept for one keyword.
	MaxFloor = 1000
	// floorInterval is how often searchers move from Redis to PostgreSQL.
	floorInterval = 250 * time.Millisecond
	// floorIdlePause is how often a server that has had no search looks for those that another has left.
	floorIdlePause = 2 * time.Second
)

// FloorConfig is the settings of a Floor.
type FloorConfig struct {
	// Members is how many must search for a keyword before callers without the API key see it. 1 is no floor.
	Members int
	// OnDrop, unless nil, is told of searches that were counted, but not towards the floor.
	OnDrop func(searches int)
}

// Floor counts the different members and addresses that search for each keyword, until they are
// enough. A search is noted in Redis, and then saved to PostgreSQL, which is safe to repeat.
// Whatever goes wrong leaves a count too low, and so keeps a keyword hidden for longer.
type Floor struct {
	config   FloorConfig
	db       *postgres.Searches
	redis    *redisstore.Searches
	breaker  *limit.Breaker
	log      *slog.Logger
	warnings rate.Sometimes
	failures background.FailureLog
	saving   *background.Group
	noted    atomic.Uint64
}

// StartFloor saves searchers to flusher's stores until Stop. With no floor, it keeps nothing.
func StartFloor(flusher *Flusher, breaker *limit.Breaker, config FloorConfig, log *slog.Logger) *Floor {
	f := &Floor{
		config: config, db: flusher.db, redis: flusher.redis, breaker: breaker, log: log,
		warnings: rate.Sometimes{Interval: time.Minute}, saving: background.NewGroup(),
		failures: background.FailureLog{
			Log: log, Level: slog.LevelWarn,
			Failed: "cannot count searches towards --search-min-members; it will be tried again", Recovered: "searches count towards --search-min-members again",
		},
	}
	if config.Members > 1 {
		idle, left := background.Idle{Pause: floorIdlePause}, false
		f.saving.Every(floorInterval, func(ctx context.Context) {
			if idle.Due(f.noted.Load(), left) {
				left = f.saveAll(ctx)
			}
		})
	}
	return f
}

// Stop makes a last try to save the searchers that wait.
func (f *Floor) Stop() {
	if f.saving.Stop(); f.config.Members > 1 {
		f.saveAll(context.Background())
	}
}

// note records who made a search. The search is counted already, so a failure is only logged and counted.
func (f *Floor) note(ctx context.Context, caller model.Caller, keyword Keyword) {
	if f.config.Members == 1 || (caller.Member == "" && caller.Address == "") {
		return
	}
	if err := f.redis.AddSearcher(ctx, caller, string(keyword)); err != nil {
		f.dropped(err)
	}
	f.noted.Add(1)
}

func (f *Floor) dropped(cause error) {
	f.warnings.Do(func() { f.log.Warn("some searches do not count towards --search-min-members", "error", cause) })
	if f.config.OnDrop != nil {
		f.config.OnDrop(1)
	}
}

// saveAll says whether it may have left some.
func (f *Floor) saveAll(ctx context.Context) (left bool) {
	if f.breaker.ErrFor(redisx.Searches) != nil {
		return true // The breaker has logged that.
	}
	round, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	saved, err := model.SearchBatchSize, error(nil)
	for end := time.Now().Add(waitLimit / 2); err == nil && saved == model.SearchBatchSize && time.Now().Before(end); {
		saved, err = f.saveOldest(round)
	}
	f.failures.Report(ctx, err)
	return err != nil || saved == model.SearchBatchSize
}

func (f *Floor) saveOldest(ctx context.Context) (int, error) {
	searchers, err := f.redis.Searchers(ctx, model.SearchBatchSize)
	if err != nil || len(searchers) == 0 {
		return 0, err
	}
	err = retryBusy(ctx, func(ctx context.Context) error {
		return f.db.SaveSearchers(ctx, f.config.Members, func(ctx context.Context) (_ []model.Searcher, err error) {
			searchers, err = f.redis.Searchers(ctx, model.SearchBatchSize)
			return searchers, err
		})
	})
	if err != nil {
		return 0, err
	}
	return len(searchers), f.redis.RemoveSearchers(ctx, searchers)
}

// EraseMember removes a member's quota and digests. It does so on a server with no floor too,
// because another may have or have had one.
func (f *Flusher) EraseMember(ctx context.Context, member string) error {
	if err := f.redis.EraseKeywords(ctx, member); err != nil {
		return err
	}
	erased := model.SearcherDigest(model.Caller{Member: member})
	if err := f.dropSearchers(ctx, func(digest, _ string) bool { return digest == erased }); err != nil {
		return err
	}
	return retryBusy(ctx, func(ctx context.Context) error { return f.db.EraseSearcher(ctx, erased) })
}

// dropSearchers takes those that match out of Redis. It must come before their removal from PostgreSQL.
func (f *Flusher) dropSearchers(ctx context.Context, match func(digest, keyword string) bool) error {
	searchers, err := f.redis.Searchers(ctx, model.MaxSearchBacklog)
	if err != nil {
		return err
	}
	return f.redis.RemoveSearchers(ctx, slices.DeleteFunc(searchers, func(s model.Searcher) bool { return !match(s.Split()) }))
}
