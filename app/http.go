package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/likelock/likelock/handler"
)

const (
	// The time a client has to send its headers, and its whole request.
	headLimit    = 10 * time.Second
	requestLimit = 20 * time.Second
	// replyLimit, on top of the lock wait, is the time to do the work and for the client to take the reply.
	replyLimit = 90 * time.Second
	idleLimit  = 2 * time.Minute
	// lastCall is how long a stop still takes requests on the connections that are open.
	lastCall = 250 * time.Millisecond
	// drainLimit, on top of the lock wait, is how long a stop waits for requests in flight.
	drainLimit = 15 * time.Second
)

// httpServer is an http.Server that does not hang up on a busy client when it stops.
type httpServer struct {
	http.Server
	stopping atomic.Bool
	open     atomic.Int64
}

func (s *Server) serve(listener net.Listener, h http.Handler, lockWait time.Duration) {
	server := &httpServer{Server: http.Server{
		MaxHeaderBytes:    2 * handler.MaxHeadBytes,
		ReadHeaderTimeout: headLimit,
		ReadTimeout:       requestLimit,
		WriteTimeout:      replyLimit + lockWait,
		IdleTimeout:       idleLimit,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}}
	server.ConnState = server.count
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if server.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		h.ServeHTTP(w, r)
	})

	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
			s.fail(fmt.Errorf("serve: %w", err))
		}
	})
	s.onStop(func() {
		server.stopping.Store(true)
		_ = listener.Close() // Serve reports a listener that has failed.
		serving.Wait()
		if err := server.drain(lockWait + drainLimit); err != nil {
			s.log.Warn("cut off requests that were still in flight", "after", lockWait+drainLimit)
			_ = server.Close() // The listener is closed already.
		}
	})
}

func (s *httpServer) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.open.Add(1)
	case http.StateClosed:
		s.open.Add(-1)
	}
}

// drain first lets each busy connection end with a reply that says so. Shutdown
// alone would drop a request that is on its way, even on a connection just accepted.
func (s *httpServer) drain(limit time.Duration) error {
	for end := time.Now().Add(lastCall); s.open.Load() > 0 && time.Now().Before(end); {
		time.Sleep(lastCall / 50)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return s.Shutdown(ctx)
}
