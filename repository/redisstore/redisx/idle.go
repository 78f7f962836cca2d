package redisx

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// idleLimit is how long a connection may be idle and still be used, unless the
// URL says. A proxy can forget a connection without closing it. A script sent
// on that one would go unanswered, and could not safely be sent again.
const idleLimit = 5 * time.Second

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// avoidDeadConnections sets the options, which each topology has in a type of
// its own, that keep a command off a connection which ended while it was idle.
//
// go-redis peeks at a socket before it reuses it, but only if the connection is
// a syscall.Conn, which a tls.Conn is not. With RESP2 it drops a connection that
// has any bytes waiting, such as the alert that closes TLS. With RESP3 it would
// read on to look for a push message, and could block after a TLS control record.
func avoidDeadConnections(config *tls.Config, dialTimeout time.Duration, dial *dialer, protocol *int, maxIdle *time.Duration) {
	*maxIdle = cmp.Or(*maxIdle, idleLimit)
	if config == nil {
		return
	}
	*protocol = 2
	dialTLS := redis.NewDialer(&redis.Options{TLSConfig: config, DialTimeout: dialTimeout})
	*dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dialTLS(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return peekableTLS{conn, conn.(*tls.Conn).NetConn().(syscall.Conn)}, nil
	}
}

// peekableTLS is a TLS connection that gives access to its socket.
type peekableTLS struct {
	net.Conn
	socket syscall.Conn
}

func (c peekableTLS) SyscallConn() (syscall.RawConn, error) { return c.socket.SyscallConn() }
