package pg

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
)

// ArrivalLimit is how long a call may take to reach PostgreSQL.
const ArrivalLimit = arrivalLimit

// NewPool returns a pool of one connection whose statements have limit, and a function that closes it.
func (db *DB) NewPool(limit time.Duration) (*Pool, func()) {
	pool := newPool(db.hosts, 1, limit, time.Minute)
	return pool, func() { _ = pool.db.Close() }
}

// Age makes the connection that the pool uses next look as if it had long been idle.
func (p *Pool) Age(ctx context.Context) error {
	return p.Do(ctx, func(_ context.Context, conn *sqlx.Conn) error {
		socket := sessionOf(conn).socket
		socket.lastWrite = socket.lastWrite.Add(-trustedIdle)
		return nil
	})
}

// IgnoreDelays has the pool's next call take one round trip, however busy the machine is.
func (p *Pool) IgnoreDelays(ctx context.Context) error {
	return p.Do(ctx, func(_ context.Context, conn *sqlx.Conn) error {
		s := sessionOf(conn)
		s.clock, s.socket.lastWrite = s.clock.Add(time.Hour), time.Now().Add(time.Hour)
		return nil
	})
}
