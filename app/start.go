package app

import (
	"context"
	"fmt"
	"time"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/search"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/write"
	"github.com/likelock/likelock/service/write/relay"
)

// start builds the parts, each from those before it. They stop in the reverse order:
//
//  1. The HTTP servers finish the requests in flight.
//  2. The relay and the writer answer the writes that wait, and the background loops end.
//  3. A last flush saves what is pending in Redis.
//  4. The server leaves the mode, releases its locks, and closes its connections.
func (s *Server) start(ctx context.Context, stores Stores, config Config, options []Option) error {
	// Listen first, because a server that cannot listen must not switch the mode.
	listener, err := s.listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	s.addr = listener.Addr().String()
	monitor, err := s.newMonitor(ctx, config.Monitoring, redisx.Keys{Prefix: config.RedisPrefix})
	if err != nil {
		return err
	}

	db, redis, breaker, err := s.connect(ctx, stores, &config)
	if err != nil {
		return err
	}
	locker := lock.New(redis.UniversalClient, lock.WithWait(config.LockWait), lock.WithLease(config.LockLease), lock.WithHooks(monitor.lockHooks),
		lock.WithPrefix(redis.Keys.LockPrefix()), lock.WithWakeErrorHandler(func(err error) { s.log.Warn("locks change hands slowly", "error", err) }))
	s.onStop(locker.Close)

	data, err := s.join(ctx, db, redis, breaker, &config, monitor)
	if err != nil {
		return err
	}

	s.watchIndexes(db, monitor)

	guards := redisstore.NewLimits(redis)
	windows := limit.StartWindows(guards, breaker, s.log)
	s.onStop(windows.Stop)
	flushes := buffer.StartFlushes(data.flushConfig(config.FlushInterval, locker, redis.Keys), s.log)
	s.onStop(flushes.Stop)

	services, err := s.startTargets(ctx, db, redis, data, windows, &config)
	if err != nil {
		return err
	}
	services.Writer = write.Start(write.Config{
		Store: data.targets, Buffer: data.bufferOrNone(), Targets: services.Targets, Kinds: services.Kinds, Bans: services.Bans,
		Windows: windows, Breaker: breaker, Locker: locker, LockKey: redis.Keys.Lock,
		Relay: relay.Config{
			Channels: redisstore.NewRelayChannels(redis), LockLease: config.LockLease, Hooks: monitor.relay,
			Scope: func() string { return fmt.Sprintf("%s auto-create=%t", data.identity(), config.AutoCreate) },
		},
		LockWait: config.LockWait, ViewWindow: time.Duration(config.ViewWindow), NeedsRedis: config.needsRedis(),
		AutoCreate: config.AutoCreate, OnBatch: monitor.onBatch,
	}, s.log)
	s.onStop(services.Writer.Stop)
	probe := background.NewProbe(data.targets.Ping)
	services.Ready = s.unlessStopping(func(ctx context.Context) error { return services.Writer.Ready(ctx, probe.Check) })
	services.Searches = s.startSearches(data.searches, breaker, windows, &config, monitor)
	services.Rankings = search.StartRankings(data.searches, breaker, locker, redis.Keys.RankingLock(), config.SearchMinMembers, s.log)
	s.onStop(services.Rankings.Stop)
	if err := s.startChanges(ctx, &services, db, data.lagging, &config, monitor); err != nil {
		return err
	}
	s.startRetention(config.Retention, data.searches, monitor)

	if monitor.metrics != nil {
		monitor.metrics.WatchUsage(db, redis, services.Live)
	}
	monitor.serve(breaker, flushes)
	api := handler.Config{LockWait: config.LockWait, Stopping: s.done, OnReply: monitor.onReply}
	if api.AccessRules, err = s.startAccess(&config, db, guards, breaker, monitor); err != nil {
		return err
	}
	for _, option := range options {
		option(&api)
	}
	if api.Demo == nil {
		s.warnOfOpenRanking(&config)
	}
	s.serve(listener, handler.New(services, api, s.log), config.HTTP, config.LockWait, monitor.onDrop)
	return nil
}

// connect opens both stores and migrates the database. It warns of settings that put data at risk.
func (s *Server) connect(ctx context.Context, stores Stores, config *Config) (*pg.DB, *redisx.Client, *limit.Breaker, error) {
	redis, err := redisx.Open(stores.RedisURL, config.RedisPrefix)
	if err != nil {
		return nil, nil, nil, err
	}
	s.onStop(func() { _ = redis.Close() }) // Nothing is left to save.
	db, err := pg.Open(ctx, stores.DatabaseURL, config.LockLease)
	if err != nil {
		return nil, nil, nil, err
	}
	s.onStop(db.Close)
	for _, warning := range db.Warnings {
		s.log.Warn(warning)
	}
	if _, err := db.Migrate(ctx, s.log); err != nil {
		return nil, nil, nil, err
	}
	breaker, err := limit.StartBreaker(ctx, redis, config.redisNeed(), s.log)
	if err != nil {
		return nil, nil, nil, err
	}
	s.onStop(breaker.Stop)

	off, err := db.UnsafeSettings(ctx)
	for _, setting := range off {
		s.log.Warn("a crash of PostgreSQL may lose acknowledged writes", setting, "off")
	}
	return db, redis, breaker, err
}

// startTargets starts the services that read, change and remove targets, on the stores that the mode calls for.
func (s *Server) startTargets(ctx context.Context, db *pg.DB, redis *redisx.Client, data storage, windows *limit.Windows, config *Config) (
	services handler.Services, err error,
) {
	if services.Kinds, err = targets.LoadKinds(ctx, postgres.NewKinds(db), config.LockWait, data.bufferOrNone()); err != nil {
		return services, err
	}
	limits := moderation.BanConfig{LockWait: config.LockWait, LockLease: config.LockLease, Rewinds: data.rewinds}
	if config.mode().LikesBuffered {
		limits.AlsoRead = services.Kinds.Refresh
	}
	if services.Bans, err = moderation.StartBans(ctx, postgres.NewBans(db), limits, s.log); err != nil {
		return services, err
	}
	s.onStop(services.Bans.Stop)
	if data.buffer != nil {
		s.onStop(data.buffer.Start().Stop)
	}
	services.Targets = targets.New(data.targets.ListingFrom(data.lagging), services.Kinds, data.editor, data.bufferOrNone())
	services.Moderator = moderation.Start(moderation.Config{
		Store: data.targets, Voids: postgres.NewVoids(db), Editor: data.editor, Buffer: data.bufferOrNone(),
		Kinds: services.Kinds, Bans: services.Bans, LockWait: config.LockWait,
		Erasers: []func(context.Context, string) error{windows.Erase, data.searches.EraseMember},
	}, s.log)
	s.onStop(services.Moderator.Stop)

	written := redisstore.NewWrittenChannel(redis)
	services.Live = live.Start(services.Targets, written, s.log)
	s.onStop(services.Live.Stop)
	services.Announcer = live.StartAnnouncer(services.Live, written, s.log)
	s.onStop(services.Announcer.Stop)
	return services, nil
}
