package app

import (
	"context"
	"fmt"
	"time"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	banrepo "github.com/likelock/likelock/repository/ban"
	guardrepo "github.com/likelock/likelock/repository/guard"
	indexesrepo "github.com/likelock/likelock/repository/indexes"
	kindsrepo "github.com/likelock/likelock/repository/kinds"
	liverepo "github.com/likelock/likelock/repository/live"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/redisx"
	relayrepo "github.com/likelock/likelock/repository/relay"
	"github.com/likelock/likelock/service/ban"
	"github.com/likelock/likelock/service/batch"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/indexes"
	"github.com/likelock/likelock/service/kinds"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/ready"
	"github.com/likelock/likelock/service/relay"
	"github.com/likelock/likelock/service/search"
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

	s.onStop(indexes.Start(ctx, indexesrepo.New(db), monitor.onIndexesMissing, s.log).Stop)

	guards := guardrepo.New(redis)
	windows := guard.StartWindows(guards, breaker, s.log)
	s.onStop(windows.Stop)
	flushes := flush.Start(data.flushConfig(config.FlushInterval, locker, redis.Keys), s.log)
	s.onStop(flushes.Stop)

	rules, err := s.startRules(ctx, db, &config)
	if err != nil {
		return err
	}
	services := s.startLikes(data, rules, liverepo.NewChannel(redis), breaker, windows, time.Duration(config.ViewWindow), likes.WriteConfig{
		Mode: config.mode(), LockWait: config.LockWait, NeedsRedis: config.needsRedis(), AutoCreate: config.AutoCreate,
		Keys: redis.Keys, OnBatch: monitor.onBatch,
	})
	services.Locker = locker
	services.Relay = relay.Start(relay.Config{
		Writer: services.Writer, Kinds: rules.kinds, Bans: rules.bans, Locker: locker, Channels: relayrepo.New(redis),
		LockLease: config.LockLease, Hooks: monitor.relay,
		Scope: func() string { return fmt.Sprintf("%s auto-create=%t", data.identity(), config.AutoCreate) },
	}, s.log)
	s.onStop(services.Relay.Stop)
	services.Batches = batch.New(services.Writer, services.Views, services.Relay, locker, config.LockWait)
	services.Searches = s.startSearches(data.searches, breaker, windows, &config, monitor)
	services.Rankings = search.StartRankings(data.searches, breaker, locker, redis.Keys.RankingLock(), config.SearchMinMembers, s.log)
	s.onStop(services.Rankings.Stop)
	if err := s.startChanges(ctx, &services, db, data.lagging, rules, &config, monitor); err != nil {
		return err
	}
	s.startRetention(config.Retention, data.searches, monitor)

	if monitor.metrics != nil {
		monitor.metrics.WatchUsage(db, redis, services.Live)
	}
	monitor.serve(breaker, flushes)
	api := handler.Config{LockWait: config.LockWait, Stopping: s.done, OnReply: monitor.onReply}
	if api.AccessRules, err = s.startAccess(&config, guards, breaker, monitor); err != nil {
		return err
	}
	for _, option := range options {
		option(&api)
	}
	if api.Demo == nil {
		s.warnOfOpenRanking(&config)
	}
	services.Ready = s.unlessStopping(services.Ready)
	s.serve(listener, handler.New(services, api, s.log), config.HTTP, config.LockWait, monitor.onDrop)
	return nil
}

// connect opens both stores and migrates the database. It warns of settings that put data at risk.
func (s *Server) connect(ctx context.Context, stores Stores, config *Config) (*pg.DB, *redisx.Client, *guard.Breaker, error) {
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
	if _, err := db.Migrate(ctx); err != nil {
		return nil, nil, nil, err
	}
	breaker, err := guard.StartBreaker(ctx, redis, config.redisNeed(), s.log)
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

// rules is the parts that say what may be written.
type rules struct {
	kinds      *kinds.Registry
	kindEditor *kinds.Editor
	bans       *ban.Bans
}

func (s *Server) startRules(ctx context.Context, db *pg.DB, config *Config) (r rules, err error) {
	store := kindsrepo.New(db)
	r.kindEditor = kinds.NewEditor(store, config.LockWait)
	if r.kinds, err = kinds.Load(ctx, store); err != nil {
		return r, err
	}
	r.bans, err = ban.Start(ctx, banrepo.New(db), ban.Config{LockWait: config.LockWait, LockLease: config.LockLease}, s.log)
	if err == nil {
		s.onStop(r.bans.Stop)
	}
	return r, err
}

// startLikes starts the services of targets, on the stores that their mode calls for.
func (s *Server) startLikes(data storage, rules rules, written *liverepo.Channel, breaker *guard.Breaker, windows *guard.Windows, viewWindow time.Duration, config likes.WriteConfig) handler.Services {
	var (
		read      = likes.BatchReads(data.likes.Read)
		readLikes = read
		stores    = likes.Stores{Durable: data.likes}
		pending   likes.Pending
	)
	if data.buffer != nil {
		reader, store := data.buffer.NewReader(read), data.buffer.StartStore()
		s.onStop(store.Stop)
		read, readLikes, stores.Buffered, pending = reader.Read, reader.ReadLikes, store, data.buffer
	}

	reader := likes.NewReader(read, readLikes, rules.kinds)
	writer := likes.NewWriter(stores, reader, rules.bans, breaker, config)
	s.onStop(writer.Stop)
	poller := live.Start(reader, written, s.log)
	s.onStop(poller.Stop)
	announcer := live.StartAnnouncer(poller, written, s.log)
	s.onStop(announcer.Stop)
	probe := ready.NewProbe(data.likes.Ping)
	targets := likes.NewTargets(data.editor, reader)
	return handler.Services{
		Writer: writer, Reader: reader, Targets: targets, Live: poller, Announcer: announcer,
		Kinds: rules.kinds, KindEditor: rules.kindEditor, Bans: rules.bans,
		Views:  likes.NewViews(writer, targets, windows, viewWindow),
		Lister: likes.NewLister(data.likes.ListingFrom(data.lagging), reader),
		Eraser: likes.NewEraser(data.likes, data.editor, windows, rules.bans, pending, data.searches.EraseMember),
		Ready:  func(ctx context.Context) error { return writer.Ready(ctx, probe.Check) },
	}
}
