package connlimit

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxHeaders is how many header lines a request may have.
	MaxHeaders = 200
	// freeBytes of each request do not count against MaxMemory, so an ordinary one is never refused for memory.
	freeBytes = 8 << 10
	// fieldBytes is about what a parsed header or query parameter takes beyond its text.
	fieldBytes = 100
	// readBytes bounds one read, and so what a connection can have read ahead.
	readBytes = 4 << 10
	// grace is how long a client has to send a request before its connection may be
	// closed for another, and to take a refusal.
	grace = 250 * time.Millisecond
	// lingerBytes is how much more of a refused request is read and thrown away.
	lingerBytes = 1 << 20
)

// Config is the limits of one listener.
type Config struct {
	MaxConnections int
	// MaxMemory bounds the heads and bodies of all requests, from their first byte to the end of their replies.
	MaxMemory int64
	// MaxParameters is the most parameters of a query that the handler parses.
	MaxParameters int
	// OnDrop, unless nil, is told of each connection that is closed at a limit.
	OnDrop func(Limit)
}

// Listener is a net.Listener whose connections keep to a Config.
type Listener struct {
	net.Listener
	config Config
	log    *slog.Logger
	drops  map[Limit]*dropLog

	memory atomic.Int64
	// freed wakes an Accept that waits for room.
	freed   chan struct{}
	stopped atomic.Bool

	// mu is taken before that of any conn.
	mu    sync.Mutex
	conns map[*conn]struct{}
}

// New limits inner. It sets the ConnState and ConnContext of server and wraps its
// Handler, to learn where each request ends. That server must serve the result.
func New(inner net.Listener, server *http.Server, config Config, log *slog.Logger) *Listener {
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	server.ConnState = func(c net.Conn, state http.ConnState) {
		if state == http.StateIdle {
			c.(*conn).finish()
		}
	}
	server.Handler = follow(server.Handler, config.MaxParameters)
	return &Listener{
		Listener: inner, config: config, log: log, drops: newDropLogs(),
		freed: make(chan struct{}, 1), conns: map[*conn]struct{}{},
	}
}

// Accept waits while every connection is in use. Further clients then wait in the kernel's backlog.
func (l *Listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// One that was accepted is served even if the listener closes meanwhile.
	for l.Open() >= l.config.MaxConnections && !l.stopped.Load() {
		l.freeConnections()
		select {
		case <-l.freed:
		case <-time.After(grace / 10):
		}
	}
	c := &conn{Conn: socket, listener: l, since: time.Now()}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[c] = struct{}{}
	return c, nil
}

// Close stops accepting, and leaves the connections open.
func (l *Listener) Close() error {
	l.stopped.Store(true)
	return l.Listener.Close()
}

// Open is the number of connections.
func (l *Listener) Open() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.conns)
}

func (l *Listener) remove(c *conn) {
	l.mu.Lock()
	delete(l.conns, c)
	l.mu.Unlock()
	select {
	case l.freed <- struct{}{}:
	default:
	}
}

type connKey struct{}

// follow tells each request's connection how long its body is, and when that has arrived.
func follow(next http.Handler, maxParameters int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		if r.URL.RawQuery != "" {
			c.charge(min(strings.Count(r.URL.RawQuery, "&"), maxParameters) * fieldBytes)
		}
		if r.Body == http.NoBody {
			if !c.startWork() {
				panic(http.ErrAbortHandler)
			}
			next.ServeHTTP(w, r)
			return
		}
		c.startBody(r.ContentLength)
		r.Trailer = nil // One header can announce thousands of trailers, and no route reads any.
		// net/http looks at the type of the original body, so that request stays as it is.
		copied := *r
		copied.Body = &body{r.Body, r, c}
		next.ServeHTTP(w, &copied)
	})
}

// body is a request's body that reports its end.
type body struct {
	io.ReadCloser
	request *http.Request
	conn    *conn
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.request.Trailer = nil
		if !b.conn.startWork() {
			return 0, errDropped
		}
	}
	return n, err
}
