package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/likelock/likelock/app/connlimit"
	"github.com/likelock/likelock/handler"
)

const (
	// The time a client has to send its headers, and its whole request.
	headLimit    = 10 * time.Second
	requestLimit = 20 * time.Second
	// replyLimit, on top of the lock wait, is the time to do the work and for the client to take the reply.
	replyLimit = 90 * time.Second
	// lastCall is how long a stop still takes requests on the connections that are open.
	lastCall = 250 * time.Millisecond
	// drainLimit, on top of the lock wait, is how long a stop waits for requests in flight.
	drainLimit = 15 * time.Second

	// requestMemory bounds the heads and bodies of all large requests together.
	requestMemory = 32 << 20
	// The limits of the metrics' own listener.
	metricsConnections = 16
	metricsIdleTimeout = 2 * time.Minute
)

// HTTP is the flags of the API's connections.
type HTTP struct {
	MaxConnections int           `default:"12000" help:"Most connections of clients. It is lowered to fit the limit of open files."`
	IdleTimeout    time.Duration `default:"2m" help:"How long an idle connection stays open. Set it above the load balancer's."`
	ShutdownDelay  time.Duration `default:"0s" help:"How long after SIGTERM /readyz is 503 while requests are still served."`
}

func (h *HTTP) checkHTTP() error {
	switch {
	case h.MaxConnections < 1:
		return fmt.Errorf("--max-connections must be at least 1, not %d", h.MaxConnections)
	case h.IdleTimeout < time.Second || h.IdleTimeout > 24*time.Hour:
		return fmt.Errorf("--idle-timeout must be from 1s to 24h, not %s", h.IdleTimeout)
	case h.ShutdownDelay < 0 || h.ShutdownDelay > 10*time.Minute:
		return fmt.Errorf("--shutdown-delay must be from 0s to 10m, not %s", h.ShutdownDelay)
	}
	return nil
}

// fitFiles lowers the limit of connections, so that clients cannot take the files that the stores need.
func (s *Server) fitFiles(flags *HTTP) error {
	room, files, err := connlimit.FileRoom()
	if err == nil && room < flags.MaxConnections {
		s.log.Warn("the limit of open files lowers --max-connections; raise it with ulimit -n", "files", files, "connections", room)
		flags.MaxConnections = room
	}
	return err
}

// unlessStopping makes a readiness check fail from the moment that the server is told to stop.
func (s *Server) unlessStopping(ready func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if s.stopping.Load() {
			return handler.ErrShuttingDown
		}
		return ready(ctx)
	}
}

// httpServer is an http.Server that does not hang up on a busy client when it stops.
type httpServer struct {
	http.Server
	listener *connlimit.Listener
}

func (s *Server) serve(socket net.Listener, h http.Handler, flags HTTP, lockWait time.Duration, onDrop func(connlimit.Limit)) {
	server := &httpServer{Server: http.Server{
		MaxHeaderBytes:    2 * handler.MaxHeadBytes,
		ReadHeaderTimeout: headLimit,
		ReadTimeout:       requestLimit,
		WriteTimeout:      replyLimit + lockWait,
		IdleTimeout:       flags.IdleTimeout,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		h.ServeHTTP(w, r)
	})
	server.listener = connlimit.New(socket, &server.Server, connlimit.Config{
		MaxConnections: flags.MaxConnections, MaxMemory: requestMemory, MaxParameters: handler.MaxParameters, OnDrop: onDrop,
	}, s.log)

	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(server.listener); !errors.Is(err, net.ErrClosed) {
			s.fail(fmt.Errorf("serve: %w", err))
		}
	})
	s.onStop(func() {
		_ = server.listener.Close() // Serve reports a listener that has failed.
		serving.Wait()
		if err := server.drain(lockWait + drainLimit); err != nil {
			s.log.Warn("cut off requests that were still in flight", "after", lockWait+drainLimit)
			_ = server.Close() // The listener is closed already.
		}
	})
}

// drain first lets each busy connection end with a reply that says so. Shutdown
// alone would drop a request that is on its way, even on a connection just accepted.
func (s *httpServer) drain(limit time.Duration) error {
	for end := time.Now().Add(lastCall); s.listener.Open() > 0 && time.Now().Before(end); {
		time.Sleep(lastCall / 50)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return s.Shutdown(ctx)
}
