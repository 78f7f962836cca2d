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
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/handler"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/model"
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
	// stopping is set from the start of the shutdown delay.
	stopping atomic.Bool
	// shutdownDelay is zero until the server has started.
	shutdownDelay time.Duration

	failOnce sync.Once
	failure  error
	done     chan struct{}

	// ballast is never touched, so it takes no memory itself.
	ballast []byte
}

// Option changes the API in a way that no flag can.
type Option func(*handler.Config)

// WithDemo serves the demo page at /.
func WithDemo(demo handler.Demo) Option {
	return func(config *handler.Config) { config.Demo = &demo }
}

// Start migrates the database and serves the API. ctx bounds only the start.
func Start(ctx context.Context, stores Stores, config Config, log *slog.Logger, options ...Option) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, UsageError{err}
	}
	s := &Server{log: log, done: make(chan struct{}), ballast: make([]byte, ballastBytes)}
	if err := s.fitFiles(&config.HTTP); err != nil {
		return nil, err
	}
	if err := s.start(ctx, stores, config, options); err != nil {
		_ = s.Stop() // It has not served, so it has no failure of its own.
		return nil, err
	}
	s.shutdownDelay = config.ShutdownDelay
	log.Info("listening", "addr", s.addr, "likes", config.LikeMode, "views", config.ViewMode)
	return s, nil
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
func (s *Server) watch(membership *buffer.Membership) {
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-membership.Switched():
			s.fail(model.ErrModeSwitched)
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

// Stop waits out the shutdown delay, lets requests in flight finish, and returns when
// everything has stopped. Its error is the failure that closed Done, if there was one.
func (s *Server) Stop() error {
	s.stopOnce.Do(func() {
		s.stopping.Store(true)
		s.awaitBalancer()
		s.fail(nil)
		for _, stop := range slices.Backward(s.stops) {
			stop()
		}
	})
	return s.failure
}

// awaitBalancer goes on serving while the load balancer learns that the server is
// not ready. A server that has failed cannot serve, so it does not wait.
func (s *Server) awaitBalancer() {
	if s.shutdownDelay == 0 {
		return
	}
	s.log.Info("not ready, but serving until the shutdown delay is over", "delay", s.shutdownDelay)
	select {
	case <-time.After(s.shutdownDelay):
	case <-s.done:
	}
}
