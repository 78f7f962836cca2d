// Package app wires a likelock server together, and starts and stops it.
//
// It is not for other programs to import.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

// ballastBytes puts a floor under the collector's goal. With only a few megabytes
// live it would run many times a second, at a tenth of a busy server's CPU.
const ballastBytes = 16 << 20

// Server is a running likelock server.
type Server struct {
	addr string
	log  *slog.Logger
	// stops undo the start, and run last to first.
	stops    []func()
	stopOnce sync.Once

	failOnce sync.Once
	failure  error
	done     chan struct{}

	// ballast is never touched, so it takes no memory itself.
	ballast []byte
}

// Start migrates the database and serves the API. ctx bounds only the start.
func Start(ctx context.Context, stores Stores, config Config, log *slog.Logger, options ...Option) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, UsageError{err}
	}
	s := &Server{log: log, done: make(chan struct{}), ballast: make([]byte, ballastBytes)}
	if err := s.start(ctx, stores, config, options); err != nil {
		_ = s.Stop() // It has not served, so it has no failure of its own.
		return nil, err
	}
	log.Info("listening", "addr", s.addr, "likes", config.LikeMode, "views", config.ViewMode)
	return s, nil
}

// start builds the server from the stores up. So it stops in this order: requests
// finish, writes are answered and flushed, locks are released, connections close.
func (s *Server) start(ctx context.Context, stores Stores, config Config, options []Option) error {
	// The port comes first: a server that cannot listen must not switch the mode.
	listener, err := s.listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	s.addr = listener.Addr().String()

	redis, err := repository.OpenRedis(stores.RedisURL, config.RedisPrefix)
	if err != nil {
		return err
	}
	s.onStop(redis.Close)
	monitor, err := s.newMonitor(ctx, config.Monitoring, redis.Keys)
	if err != nil {
		return err
	}
	db, err := repository.OpenPostgres(ctx, stores.DatabaseURL, config.LockLease)
	if err != nil {
		return err
	}
	s.onStop(db.Close)
	if _, err := db.Migrate(ctx); err != nil {
		return err
	}

	locker := lock.New(redis.Client, lock.WithWait(config.LockWait), lock.WithLease(config.LockLease), lock.WithHooks(monitor.lockHooks))
	s.onStop(locker.Close)
	needsRedis := config.WithoutRedis == "refuse"
	svc, err := service.Start(ctx, db, redis, locker, service.Config{
		Mode: config.mode(), LockWait: config.LockWait, LockLease: config.LockLease,
		FlushInterval: config.FlushInterval, IdleExpiry: config.IdleExpiry, NeedsRedis: needsRedis,
		OnBatch: monitor.onBatch,
	}, s.log)
	if err != nil {
		return err
	}
	s.onStop(svc.Stop)
	s.watch(svc)
	monitor.serve(svc)
	access, err := s.startAccess(&config.Access, svc)
	if err != nil {
		return err
	}

	api := handler.Config{
		APIKeys: config.APIKey, AutoCreate: config.AutoCreate, Mode: config.mode(), Keys: redis.Keys,
		LockWait: config.LockWait, LockLease: config.LockLease, NeedsRedis: needsRedis, Locker: locker,
		ViewWindow: time.Duration(config.ViewWindow), SearchWindow: time.Duration(config.SearchWindow),
		Stopping: s.done,
		Access:   access, OnReply: monitor.onReply,
	}
	for _, option := range options {
		option(&api)
	}
	s.serve(listener, handler.New(svc, api, s.log), config.LockWait)
	return nil
}

func (s *Server) onStop(stop func()) { s.stops = append(s.stops, stop) }

func (s *Server) listen(ctx context.Context, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("cannot listen: %w", err)
	}
	s.onStop(func() { _ = listener.Close() }) // Closed already, if it was served.
	return listener, nil
}

// watch fails the server when another has switched the mode under it.
func (s *Server) watch(svc *service.Service) {
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-svc.Fenced():
			s.fail(repository.ErrFenced)
		case <-s.done:
		}
	})
	s.onStop(watching.Wait)
}

// fail ends the server's life with err, which is nil for a stop that was asked for.
func (s *Server) fail(err error) {
	s.failOnce.Do(func() {
		s.failure = err
		close(s.done)
	})
}

// Addr is the address that the API listens on.
func (s *Server) Addr() string { return s.addr }

// Done is closed when the server has failed and should be stopped, or is stopping.
func (s *Server) Done() <-chan struct{} { return s.done }

// Stop lets requests in flight finish, and returns when everything has stopped.
// Its error is the failure that closed Done, if there was one.
func (s *Server) Stop() error {
	s.fail(nil)
	s.stopOnce.Do(func() {
		for _, stop := range slices.Backward(s.stops) {
			stop()
		}
	})
	return s.failure
}
