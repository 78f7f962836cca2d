package pg

import (
	"context"
	"net"
	"time"
)

// dialer makes connections that fail when the peer has been silent too long.
// lib/pq does not turn a context into a socket deadline, so without it a dead
// link would hold a batch until TCP gives up.
type dialer struct {
	silence time.Duration
	// life, unless it is nil, closes the connections when it ends.
	life context.Context
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := dialFor(ctx, d.life, network, address)
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, silence: d.silence}, nil
}

type watchedConn struct {
	net.Conn
	silence time.Duration
	// fixed is set while lib/pq has a deadline of its own, for the handshake.
	fixed bool
}

func (c *watchedConn) SetDeadline(t time.Time) error {
	c.fixed = !t.IsZero()
	return c.Conn.SetDeadline(t)
}

func (c *watchedConn) Read(p []byte) (int, error) {
	if !c.fixed {
		_ = c.SetReadDeadline(time.Now().Add(c.silence)) // Fails only if Read will.
	}
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if !c.fixed {
		_ = c.SetWriteDeadline(time.Now().Add(c.silence)) // Fails only if Write will.
	}
	return c.Conn.Write(p)
}
