package connlimit

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// phase is how far a connection is with its current request.
type phase int

const (
	idle      phase = iota // No byte of a request has arrived.
	receiving              // Part of the head or the body is still to come.
	working                // The handler has the whole request.
	replying               // The reply has started.
)

// errDropped is a read error, after which net/http closes a connection without a reply of its own.
var errDropped = &net.OpError{Op: "read", Net: "tcp", Err: errors.New("the connection was closed at a limit")}

// conn is a connection that counts what it reads.
type conn struct {
	net.Conn
	listener *Listener
	// ahead was read from the socket but not passed on yet. Only Read uses it.
	ahead   []byte
	closing sync.Once

	mu    sync.Mutex
	frame framer
	phase phase
	// since is when the connection became idle, or else when its request started.
	since time.Time
	// size is the memory that the current request is taken to need.
	size int64
	// answered says whether anything was written since the request started.
	answered bool
	// dropped is the limit at which the connection is being closed, or empty.
	dropped Limit
}

// charged is what the request counts against the memory that all share. The caller holds mu.
func (c *conn) charged() int64 { return max(0, c.size-freeBytes) }

// resize sets size, and says whether that overdrew the shared memory. The caller holds mu.
func (c *conn) resize(size int64) (overdrawn bool) {
	before := c.charged()
	c.size = size
	change := c.charged() - before
	return change != 0 && c.listener.memory.Add(change) > c.listener.config.MaxMemory && change > 0
}

// charge adds to the memory of the request, at the cost of other requests or of this one if there is too little.
func (c *conn) charge(size int) {
	c.mu.Lock()
	overdrawn := c.dropped == "" && c.resize(c.size+int64(size))
	c.mu.Unlock()
	if overdrawn {
		c.listener.freeMemory()
	}
}

func (c *conn) isDropped() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dropped != ""
}

func (c *conn) Read(p []byte) (n int, err error) {
	if c.isDropped() {
		return 0, errDropped
	}
	buffered := len(c.ahead) > 0
	if buffered {
		n = copy(p, c.ahead)
	} else if n, err = c.Conn.Read(p[:min(len(p), readBytes)]); n == 0 {
		return 0, err
	}

	c.mu.Lock()
	taken, lines := c.frame.take(p[:n])
	tooMany := c.frame.tooManyHeaders()
	if c.phase == idle {
		c.phase, c.since = receiving, time.Now()
	}
	c.mu.Unlock()

	if !buffered {
		c.ahead = bytes.Clone(p[taken:n])
	} else {
		c.ahead = c.ahead[taken:]
	}
	if len(c.ahead) == 0 {
		c.ahead = nil // An empty slice would keep its array alive.
	}
	if tooMany {
		c.drop(Headers, receiving)
		return 0, errDropped
	}
	c.charge(taken + lines*fieldBytes)
	return taken, nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.mu.Lock()
	dropped := c.dropped != ""
	c.answered = c.answered || !dropped
	if c.phase == working {
		c.phase = replying
	}
	c.mu.Unlock()
	if dropped {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

// startBody is called after a head, with the request's ContentLength.
func (c *conn) startBody(length int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frame.body = length
}

// startWork is called when a request has arrived whole. If it fails, the request must not be served.
func (c *conn) startWork() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dropped == "" && c.phase < working {
		c.phase = working
	}
	return c.dropped == ""
}

// finish is called after a reply, if the connection stays open.
func (c *conn) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dropped == "" {
		c.resize(0)
		c.phase, c.since, c.answered, c.frame.body = idle, time.Now(), false, 0
	}
}

// drop ends the connection at a limit, unless it has left the phase for which it was chosen.
func (c *conn) drop(limit Limit, chosenIn phase) bool {
	c.mu.Lock()
	if c.dropped != "" || c.phase != chosenIn {
		c.mu.Unlock()
		return false
	}
	c.dropped = limit
	c.resize(0)
	// Either way net/http's pending read or write fails, and it calls Close.
	if c.phase == receiving && !c.answered {
		_ = c.SetDeadline(time.Unix(1, 0))
	} else {
		_ = c.Conn.Close()
	}
	c.mu.Unlock()
	c.listener.report(limit)
	return true
}

// Close first tells a client whose request was dropped why.
func (c *conn) Close() error {
	err := net.ErrClosed
	c.closing.Do(func() {
		c.mu.Lock()
		limit := c.dropped
		c.dropped = closed
		c.resize(0)
		c.mu.Unlock()
		if limit != "" && c.SetDeadline(time.Now().Add(grace)) == nil {
			c.refuse(limit)
		}
		err = c.Conn.Close()
		c.listener.remove(c)
	})
	return err
}

// refuse sends the refusal, which a client that has gone does not need.
func (c *conn) refuse(limit Limit) {
	_, _ = c.Conn.Write(c.listener.refusal(limit))
	// Closing a socket with unread data resets it, and the client may lose the reply.
	// That is accepted where a new connection waits for this one's place.
	if limit != Connections && c.CloseWrite() == nil {
		_, _ = io.CopyN(io.Discard, c.Conn, lingerBytes)
	}
}

// CloseWrite lets net/http end a reply cleanly while the client is still sending.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return errors.ErrUnsupported
}
