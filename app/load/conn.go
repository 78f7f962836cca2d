package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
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
	lastUsed time.Time
	budget   io.LimitedReader
	reader   *bufio.Reader
	out      []byte
	body     bytes.Buffer
}

func newConn(plan *Plan, server *url.URL) *conn {
	return &conn{
		plan:   plan,
		server: server,
		prefix: " " + server.EscapedPath() + apiPrefix,
		head:   " HTTP/1.1\r\nHost: " + server.Host + "\r\nAuthorization: Bearer " + plan.APIKey,
		reader: bufio.NewReaderSize(nil, 1024),
	}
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
	c.socket, c.budget.R, c.lastUsed = socket, socket, time.Now()
	c.reader.Reset(&c.budget)
	return nil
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
	if status, err = c.exchange(r); err != nil {
		c.close()
		return NoReply, nil, fmt.Errorf("no reply from %s: %w", c.server, err)
	}
	return status, c.body.Bytes(), nil
}

func (c *conn) exchange(r Request) (int, error) {
	if err := c.socket.SetDeadline(c.lastUsed.Add(c.plan.Timeout)); err != nil {
		return 0, err
	}
	if _, err := c.socket.Write(c.encode(r)); err != nil {
		return 0, err
	}
	c.budget.N = maxReply
	reply, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, err
	}
	c.body.Reset()
	if _, err := c.body.ReadFrom(reply.Body); err != nil {
		return 0, err
	}
	if reply.Close {
		defer c.close()
	}
	return reply.StatusCode, reply.Body.Close()
}

func (c *conn) encode(r Request) []byte {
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
	return c.out
}

func (c *conn) write(parts ...string) {
	for _, part := range parts {
		c.out = append(c.out, part...)
	}
}
