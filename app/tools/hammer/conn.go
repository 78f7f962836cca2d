package hammer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"
)

// Statuses that stand for the lack of an HTTP one.
const (
	// NotSent means that no connection could be made, so nothing was applied.
	NotSent = 0
	// NoReply means that the request may have arrived, but no whole reply came.
	NoReply = 1
)

const (
	apiPrefix = "/api/v1"
	maxReply  = 1 << 20
	// maxIdle is below the usual keep-alive limits. A request that crosses with
	// the closing of an idle connection would have an unknown outcome.
	maxIdle = 4 * time.Second
)

// Request is one call to the API. Its fields go on the wire as they are.
type Request struct {
	Method string
	Path   string // below /api/v1
	Member string
	Body   string // JSON
}

// conn is one persistent HTTP/1.1 connection. It stands in for http.Client,
// which runs two more goroutines for each connection, and silently sends some
// requests twice.
type conn struct {
	plan   *Plan
	server *url.URL
	prefix string // between the method and the path
	head   string // from the end of the path through the constant headers

	socket   net.Conn
	raw      syscall.RawConn
	lastUsed time.Time
	deadline time.Time
	budget   io.LimitedReader
	reader   *bufio.Reader

	out      []byte
	sendOnce func(uintptr) bool // send, bound once so that no request allocates it
	sent     bool
	sendErr  error
}

func newConn(plan *Plan, server *url.URL) *conn {
	c := &conn{
		plan:   plan,
		server: server,
		prefix: " " + server.EscapedPath() + apiPrefix,
		head:   " HTTP/1.1\r\nHost: " + server.Host + "\r\nAuthorization: Bearer " + plan.APIKey,
		reader: bufio.NewReaderSize(nil, 1024),
	}
	c.sendOnce = c.send
	return c
}

func (c *conn) dial(ctx context.Context) error {
	c.close()
	dialer := &net.Dialer{Timeout: c.plan.Timeout}
	dial, port := dialer.DialContext, "80"
	if c.server.Scheme == "https" {
		dial, port = (&tls.Dialer{NetDialer: dialer, Config: c.plan.tls}).DialContext, "443"
	}
	socket, err := dial(ctx, "tcp", net.JoinHostPort(c.server.Hostname(), cmp.Or(c.server.Port(), port)))
	if err != nil {
		return fmt.Errorf("cannot connect to %s: %w", c.server, err)
	}
	c.socket, c.budget.R, c.lastUsed, c.deadline = socket, socket, time.Now(), time.Time{}
	c.reader.Reset(&c.budget)
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	c.raw, err = socket.(*net.TCPConn).SyscallConn()
	return err
}

func (c *conn) close() {
	if c.socket != nil {
		_ = c.socket.Close() // Nothing is buffered that closing could lose.
		c.socket = nil
	}
}

// do sends r at most once. The body is valid until the next call. The context
// ends only a connection attempt: a request once sent is waited for, so that
// its outcome is known.
func (c *conn) do(ctx context.Context, r Request) (status int, body []byte, err error) {
	if c.socket == nil || time.Since(c.lastUsed) > maxIdle {
		if err := c.dial(ctx); err != nil {
			return NotSent, nil, err
		}
	}
	c.lastUsed = time.Now()
	c.encode(r)
	if status, body, err = c.exchange(); err != nil {
		c.close()
		return NoReply, nil, fmt.Errorf("no reply from %s: %w", c.server, err)
	}
	return status, body, nil
}

// exchange sends the encoded request, and reads the reply.
func (c *conn) exchange() (status int, body []byte, err error) {
	if c.deadline.Sub(c.lastUsed) < c.plan.Timeout {
		// The slack saves resetting a timer for every request.
		c.deadline = c.lastUsed.Add(c.plan.Timeout + c.plan.Timeout/16)
		if err := c.socket.SetDeadline(c.deadline); err != nil {
			return 0, nil, err
		}
	}
	c.sent = false
	if err := cmp.Or(c.raw.Read(c.sendOnce), c.sendErr); err != nil {
		return 0, nil, err
	}
	c.budget.N = maxReply
	status, body, last, err := readReply(c.reader)
	if last {
		c.close()
	}
	return status, body, err
}

// send is the callback of a raw read, which calls it, and after a false waits
// until the socket is readable and calls it again. A plain write and read would
// spend a third system call on finding that the reply has not come yet.
func (c *conn) send(uintptr) (done bool) {
	if c.sent {
		return true
	}
	c.sent = true
	_, c.sendErr = c.socket.Write(c.out)
	return c.sendErr != nil
}

func (c *conn) encode(r Request) {
	c.out = c.out[:0]
	c.write(r.Method, c.prefix, r.Path, c.head)
	if r.Member != "" {
		c.write("\r\nX-Member-ID: ", r.Member)
	}
	if r.Body != "" {
		c.write("\r\nContent-Type: application/json")
	}
	if r.Method != http.MethodGet {
		c.write("\r\nContent-Length: ", strconv.Itoa(len(r.Body)))
	}
	c.write("\r\n\r\n", r.Body)
}

func (c *conn) write(parts ...string) {
	for _, part := range parts {
		c.out = append(c.out, part...)
	}
}
