package pg

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// PostgreSQL ends a statement at its pool's limit. If it has not after cancelGrace, it gets a
// cancel request, and after silenceGrace the connection is given up.
const cancelGrace, silenceGrace = 250 * time.Millisecond, time.Second

// Pool is a bounded set of connections on which every wait has a limit.
type Pool struct {
	db   *sqlx.DB
	size int
	// limit bounds each statement, and lease the idle time within a transaction.
	limit, lease time.Duration
	// begin starts a transaction with those limits.
	begin string
	// commits counts the transactions that may have been committed.
	commits atomic.Uint64
}

func newPool(hosts *hosts, size int, limit, lease time.Duration) *Pool {
	db := sqlx.NewDb(sql.OpenDB(connector{hosts, limit}), "postgres")
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxIdleTime(time.Minute)
	db.SetConnMaxLifetime(time.Hour) // A session's reading of PostgreSQL's clock drifts.
	// The limits are SET LOCAL because a pooler gives the session to others afterwards.
	begin := fmt.Sprintf("BEGIN ISOLATION LEVEL READ COMMITTED;"+
		"SET LOCAL statement_timeout=%d;SET LOCAL idle_in_transaction_session_timeout=%d;", limit.Milliseconds(), lease.Milliseconds())
	return &Pool{db: db, size: size, limit: limit, lease: lease, begin: begin}
}

// Stats says how full the pool is.
func (p *Pool) Stats() sql.DBStats { return p.db.Stats() }

// ConnFunc is work on one connection.
type ConnFunc func(ctx context.Context, conn *sqlx.Conn) error

// Do runs fn, which must be safe to repeat. A caller that goes away does not
// interrupt it, because lib/pq closes a connection whose query is cancelled.
// A write whose outcome a caller is told needs a transaction instead.
func (p *Pool) Do(ctx context.Context, fn ConnFunc) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.limit+cancelGrace)
		defer cancel()
		defer discardIfCancelled(ctx, conn)
		return fn(ctx, conn)
	})
}

// use runs fn on a connection. If that turns out to have died while it was idle,
// as all do when PostgreSQL restarts, or to have become read-only, fn runs again
// on a new one.
func (p *Pool) use(ctx context.Context, fn ConnFunc) error {
	start := time.Now()
	err := p.try(ctx, fn)
	if (errors.Is(err, errBroken) || errors.Is(err, errReplaced)) && time.Since(start) < time.Second && ctx.Err() == nil {
		err = p.try(ctx, fn)
	}
	return err
}

var (
	errBroken   = fmt.Errorf("%w: PostgreSQL: connection broken", model.ErrUnavailable)
	errReplaced = fmt.Errorf("%w: PostgreSQL: read-only connection dropped", model.ErrUnavailable)
)

func (p *Pool) try(ctx context.Context, fn ConnFunc) error {
	wait, cancel := context.WithTimeout(ctx, statementLimit)
	conn, err := p.db.Connx(wait)
	cancel()
	if err != nil {
		return fmt.Errorf("%w: PostgreSQL: connect: %w", model.ErrUnavailable, err)
	}
	defer conn.Close()
	s := sessionOf(conn)

	err = fn(ctx, conn)
	if broken(err) {
		p.discardWithIdle(conn)
		return fmt.Errorf("%w: %w", errBroken, err)
	}
	refusal := pq.As(err)
	if refusal == nil {
		return err
	}
	switch refusal.Code {
	case "25006": // read_only_sql_transaction
		// The URL may lead to a new primary by now. The sessions that only read must follow too.
		if s.hosts.retire(s.generation); s.stale() {
			return fmt.Errorf("%w: %w", errReplaced, err)
		}
	case "53100": // disk_full
		now := time.Now()
		s.hosts.diskFull.Store(&now)
	}
	return classify(err)
}

// discardWithIdle also closes the idle connections. They have most likely gone
// the same way as conn, and a silent one takes seconds to find out.
func (p *Pool) discardWithIdle(conn *sqlx.Conn) {
	discard(conn)
	p.db.SetMaxIdleConns(0)
	p.db.SetMaxIdleConns(p.size)
}

// sessionOf is nil if conn has been closed.
func sessionOf(conn *sqlx.Conn) (s *session) {
	_ = conn.Raw(func(raw any) error {
		s, _ = raw.(*session)
		return nil
	})
	return s
}

// discardIfCancelled keeps a cancel request that arrives late from ending another caller's statement.
// lib/pq does that by itself, except after a prepared statement.
func discardIfCancelled(ctx context.Context, conn *sqlx.Conn) {
	if ctx.Err() != nil {
		discard(conn)
	}
}

// discard keeps conn from going back to the pool. lib/pq can leave a
// connection in the middle of a reply without reporting it as bad.
func discard(conn *sqlx.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // Returns that same error.
}
