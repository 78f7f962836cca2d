package app

import (
	"context"
	"time"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	guardrepo "github.com/likelock/likelock/repository/guard"
	liverepo "github.com/likelock/likelock/repository/live"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/repository/redisx"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/flush"
	"github.com/likelock/likelock/service/guard"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/ready"
	"github.com/likelock/likelock/service/search"
)

// start builds the parts, each from those before it. They stop in the reverse order:
//
//  1. The HTTP servers finish the requests in flight.
//  2. The writer answers the writes that wait, and the background loops end.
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

	guards := guardrepo.New(redis)
	windows := guard.StartWindows(guards, breaker)
	s.onStop(windows.Stop)
	flushes := flush.Start(data.flushConfig(config.FlushInterval, locker, redis.Keys), s.log)
	s.onStop(flushes.Stop)

	services := s.startLikes(data, liverepo.NewChannel(redis), breaker, windows, time.Duration(config.ViewWindow), likes.WriteConfig{
		Mode: config.mode(), LockWait: config.LockWait, NeedsRedis: config.needsRedis(), AutoCreate: config.AutoCreate,
		Keys: redis.Keys, OnBatch: monitor.onBatch,
	})
	services.Locker = locker
	services.Searches = search.New(data.searches, breaker, windows, time.Duration(config.SearchWindow))
	services.Rankings = search.StartRankings(data.searches, breaker, locker, redis.Keys.RankingLock(), s.log)
	s.onStop(services.Rankings.Stop)

	monitor.serve(breaker, flushes)
	api := handler.Config{LockWait: config.LockWait, Stopping: s.done, OnReply: monitor.onReply}
	if api.AccessRules, err = s.startAccess(&config, guards, breaker); err != nil {
		return err
	}
	for _, option := range options {
		option(&api)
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

// startLikes starts the services of boards and comments, on the stores that their mode calls for.
func (s *Server) startLikes(data storage, written *liverepo.Channel, breaker *guard.Breaker, windows *guard.Windows, viewWindow time.Duration, config likes.WriteConfig) handler.Services {
	var (
		read                              = likes.BatchReads(data.likes.Read)
		readLikes                         = read
		likeStore, viewStore commit.Store = data.likes, data.likes
		pending              likes.Pending
	)
	if data.buffer != nil {
		reader, store := data.buffer.NewReader(read), data.buffer.StartStore()
		s.onStop(store.Stop)
		read, readLikes, pending = reader.Read, reader.ReadLikes, data.buffer
		likeStore, viewStore = store.ForMode(readLikes)
	}

	writer := likes.StartWriter(likeStore, viewStore, breaker, config)
	s.onStop(writer.Stop)
	poller := live.Start(read, written, s.log)
	s.onStop(poller.Stop)
	announcer := live.StartAnnouncer(poller, written, s.log)
	s.onStop(announcer.Stop)
	reader := likes.NewReader(read, readLikes)
	targets := likes.NewTargets(data.editor, reader)
	probe := ready.NewProbe(data.likes.Ping)
	return handler.Services{
		Writer: writer, Reader: reader, Targets: targets, Live: poller, Announcer: announcer,
		Views:  likes.NewViews(writer, targets, windows, viewWindow),
		Lister: likes.NewLister(data.likes, reader),
		Eraser: likes.NewEraser(data.likes, data.editor, windows, pending),
		Ready:  func(ctx context.Context) error { return writer.Ready(ctx, probe.Check) },
	}
}
