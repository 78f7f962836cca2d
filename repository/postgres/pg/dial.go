package pg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// trustedIdle is how long a connection may be idle and still count as alive. A firewall can
// forget a connection without closing it, but not so soon. It is longer than the time between
// two heartbeats, which keep one connection of a quiet server in use.
const trustedIdle = 2 * time.Second

// dialer makes connections that fail when the peer has been silent too long.
// lib/pq does not turn a context into a socket deadline, so without it a dead
// link would hold a batch until TCP gives up.
type dialer struct {
	silence time.Duration
	// life, unless it is nil, closes the connections when it ends.
	life context.Context
	// latest is the connection that was made last.
	latest atomic.Pointer[watchedConn]
	// opened says that the session is open, so any further connection carries a cancel request.
	opened atomic.Bool
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d *dialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

func (d *dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	life := d.life
	if d.opened.Load() {
		// A prepared statement waits for its cancel request, which a silent PostgreSQL would never confirm.
		var end context.CancelFunc
		life, end = context.WithCancel(context.Background())
		time.AfterFunc(silenceGrace, end)
	}
	conn, err := dialFor(ctx, life, network, address)
	if err != nil {
		return nil, err
	}
	watched := &watchedConn{Conn: conn, silence: d.silence}
	d.latest.Store(watched)
	return watched, nil
}

type watchedConn struct {
	net.Conn
	silence time.Duration
	// fixed is set while lib/pq has a deadline of its own, for the handshake.
	fixed bool
	// lastWrite is when the last exchange began.
	lastWrite time.Time
}

// seemsAlive says whether the connection, which is idle, was used a moment ago, and the peer has
// neither closed it nor sent anything since. PostgreSQL sends a FATAL before it ends a session.
func (c *watchedConn) seemsAlive() (alive bool) {
	socket, ok := c.Conn.(syscall.Conn)
	if !ok || time.Since(c.lastWrite) > trustedIdle {
		return false
	}
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		alive = errors.Is(err, syscall.EAGAIN)
	}) == nil && alive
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
	if c.lastWrite = time.Now(); !c.fixed {
		_ = c.SetWriteDeadline(c.lastWrite.Add(c.silence)) // Fails only if Write will.
	}
	return c.Conn.Write(p)
}

// dialFor makes a connection that is closed when life ends. A nil life never does.
func dialFor(ctx, life context.Context, network, address string) (net.Conn, error) {
	if life == nil {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	if err := life.Err(); err != nil {
		return nil, fmt.Errorf("the pool is closed: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &boundConn{Conn: conn, unbind: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
}

// boundConn is a connection that a context closes.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}
