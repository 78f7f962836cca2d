package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
)

// finalFlushLimit bounds the flush at shutdown. What is left stays in Redis for the next server.
const finalFlushLimit = 20 * time.Second

// Config is what the rules depend on.
type Config struct {
	Mode                repository.Mode
	LockWait, LockLease time.Duration
	FlushInterval       time.Duration
	// IdleExpiry is how long a flushed target stays in Redis without a change.
	IdleExpiry time.Duration
	// NeedsRedis refuses durable writes while Redis is unreachable.
	NeedsRedis bool
	// OnBatch, unless nil, is told the size of each batch.
	OnBatch func(size int)
}

// Service counts likes, views and searches.
type Service struct {
	Admission Admission
	Breaker   Breaker

	config Config
	log    *slog.Logger
	db     *repository.Postgres
	redis  *repository.Redis
	locker *lock.Locker
	// cache is nil unless changes can be pending in Redis.
	cache  *repository.Cache
	regime repository.Regime

	// likes has a committer for each kind. views is the boards' one, unless
	// views are counted in another store than likes.
	likes [2]*committer
	views *committer
	reads [2]*readBatcher

	largeLoads chan func(context.Context) error

	watcher watcher

	// building and reranking each admit one goroutine: see search_ranking.go.
	building, reranking *semaphore.Weighted
	lateReleases        chan repository.Visit

	id         string
	fenced     chan struct{}
	flushedAt  atomic.Pointer[time.Time]
	cancel     context.CancelFunc
	background sync.WaitGroup
}

// Attach returns a service for a command that works beside the servers, in
// whatever mode they are in. It reads, edits and flushes, takes no Write, and
// needs no Stop. redis may be nil as long as that mode is durable.
func Attach(ctx context.Context, db *repository.Postgres, redis *repository.Redis, config Config, log *slog.Logger) (*Service, error) {
	regime, err := db.Regime(ctx)
	if err != nil {
		return nil, err
	}
	if redis != nil {
		redis.Keys.Prefix = cmp.Or(regime.Prefix, redis.Keys.Prefix)
	} else if regime.Buffered() || regime.Draining() {
		return nil, fmt.Errorf("the servers run with %s, so changes may be pending in Redis: give --redis-url", regime.Mode)
	}
	s := &Service{config: config, log: log, db: db, redis: redis, regime: regime, reads: newReadBatchers(), reranking: semaphore.NewWeighted(1)}
	s.useRegime()
	return s, nil
}

func (s *Service) useRegime() {
	s.db.UseEpoch(s.regime.Epoch)
	if s.regime.Buffered() || s.regime.Draining() {
		s.cache = repository.NewCache(s.redis, s.regime.Epoch)
	}
}

// Start joins the running servers, or takes over from those of another mode,
// and starts the background work. ctx bounds only the start.
func Start(ctx context.Context, db *repository.Postgres, redis *repository.Redis, locker *lock.Locker, config Config, log *slog.Logger) (*Service, error) {
	s := &Service{
		Breaker: Breaker{redis: redis, log: log},
		config:  config, log: log, db: db, redis: redis, locker: locker,
		id: rand.Text(), fenced: make(chan struct{}), reads: newReadBatchers(),
		building: semaphore.NewWeighted(1), reranking: semaphore.NewWeighted(1),
		lateReleases: make(chan repository.Visit, maxLateReleases), largeLoads: make(chan func(context.Context) error, maxLargeLoads),
	}
	if err := s.checkStores(ctx); err != nil {
		return nil, err
	}
	if err := s.join(ctx); err != nil {
		return nil, err
	}
	s.useRegime()

	forever := context.WithoutCancel(ctx)
	var background context.Context
	background, s.cancel = context.WithCancel(forever)
	s.background.Go(func() { s.heartbeat(background) })
	if s.regime.Draining() {
		if err := s.drain(ctx); err != nil {
			s.cancel()
			s.background.Wait()
			s.leave(forever)
			return nil, fmt.Errorf("save what buffered mode left pending: %w", err)
		}
	}

	s.flushedAt.Store(new(time.Now()))
	s.startCommitters(forever)
	s.background.Go(func() { s.Breaker.watch(background) })
	s.background.Go(func() { s.flushForever(background) })
	s.background.Go(func() { s.tendSearches(background) })
	s.background.Go(func() { every(background, probeInterval, func() { s.releaseLate(background) }) })
	s.background.Go(func() { s.watchForever(background) })
	for range largeLoaders {
		s.background.Go(func() { s.loadLarge(background) })
	}
	return s, nil
}

// checkStores fails if Redis is needed and unusable, and warns of settings that put data at risk.
func (s *Service) checkStores(ctx context.Context) error {
	err := s.Breaker.probe(ctx)
	if err != nil && (s.config.NeedsRedis || s.config.Mode.Buffered() || repository.Misconfigured(err)) {
		return err
	}
	if err != nil {
		s.Breaker.Trip(err)
	} else if policy := s.redis.EvictionPolicy(ctx); policy != "noeviction" && policy != "" {
		s.log.Warn("Redis may evict unflushed changes; set maxmemory-policy to noeviction", "maxmemory-policy", policy)
	}
	off, err := s.db.UnsafeSettings(ctx)
	for _, setting := range off {
		s.log.Warn("a crash of PostgreSQL may lose acknowledged writes", setting, "off")
	}
	return err
}

func (s *Service) startCommitters(ctx context.Context) {
	onBatch := s.config.OnBatch
	if onBatch == nil {
		onBatch = func(int) {}
	}
	stores := map[bool]store{false: s.db, true: bufferStore{Cache: s.cache, service: s}}
	lanes := newLanes()
	for _, kind := range repository.Kinds() {
		s.likes[kind] = startCommitter(ctx, kind, stores[s.regime.LikesBuffered], lanes, onBatch)
	}
	s.views = s.likes[repository.Board]
	if s.regime.ViewsBuffered != s.regime.LikesBuffered {
		split := splitStore{views: stores[s.regime.ViewsBuffered], readLikes: s.readLikes}
		s.views = startCommitter(ctx, repository.Board, split, lanes, onBatch)
	}
}

// Stop answers the writes that are waiting, flushes, and returns when all has stopped.
func (s *Service) Stop() {
	for _, committer := range append(s.likes[:], s.views) {
		committer.stop()
	}
	s.cancel()
	s.background.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), finalFlushLimit)
	defer cancel()
	if err := s.Flush(ctx); err != nil && !errors.Is(err, repository.ErrFenced) {
		s.log.Warn("the last flush failed; what is pending in Redis is left to the next server", "error", err)
	}
	s.releaseLate(ctx)
	s.leave(context.Background())
}

func (s *Service) leave(ctx context.Context) {
	_ = s.db.Leave(ctx, s.id) // Otherwise the heartbeat runs out.
}

// Ready is nil if the server can take likes.
func (s *Service) Ready(ctx context.Context) error {
	if s.regime.LikesBuffered {
		return s.Breaker.Err()
	}
	if err := s.Breaker.Err(); err != nil && s.config.NeedsRedis {
		return err
	}
	return s.db.Ping(ctx)
}

// every calls fn, with a pause before each call, until ctx ends.
func every(ctx context.Context, pause time.Duration, fn func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			fn()
		}
	}
}
