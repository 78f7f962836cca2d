package pg

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// Pool is a bounded set of connections on which every wait has a limit.
type Pool struct {
	db   *sqlx.DB
	size int
	// limit bounds each statement, and lease the idle time within a transaction.
	limit, lease time.Duration
}

func newPool(hosts *hosts, size int, limit, lease time.Duration) *Pool {
	// The extra second lets a timeout or a cancel request end the statement first.
	db := sqlx.NewDb(sql.OpenDB(connector{hosts, dialer{silence: limit + time.Second, life: hosts.standbyLife}}), "postgres")
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxIdleTime(time.Minute)
	return &Pool{db: db, size: size, limit: limit, lease: lease}
}

// ConnFunc is work on one connection.
type ConnFunc func(ctx context.Context, conn *sqlx.Conn) error

// Do runs fn, which must be safe to repeat. A caller that goes away does not
// interrupt it, because lib/pq closes a connection whose query is cancelled.
// A write whose outcome a caller is told needs a transaction instead.
func (p *Pool) Do(ctx context.Context, fn ConnFunc) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.limit)
		defer cancel()
		return fn(ctx, conn)
	})
}

// Querier runs reads. It is a Pool, or something that chooses among pools.
type Querier interface {
	Do(ctx context.Context, fn ConnFunc) error
}

// Select runs a query, and scans all its rows.
func Select[T any](ctx context.Context, p Querier, query string, args ...any) ([]T, error) {
	var rows []T
	err := p.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		rows = nil
		return conn.SelectContext(ctx, &rows, query, args...)
	})
	return rows, err
}

// transact runs fn, which sends its own BEGIN, and commits. It may run fn
// twice, if the first run was certainly rolled back. Only a COMMIT that was
// neither confirmed nor refused is ErrOutcomeUnknown.
func (p *Pool) transact(ctx context.Context, fn ConnFunc) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// A caller that goes away must not make the outcome unknown.
		finish := context.WithoutCancel(ctx)
		err := fn(ctx, conn)
		if err == nil {
			return p.commit(finish, conn)
		}
		if !broken(err) {
			if _, err := conn.ExecContext(finish, `ROLLBACK`); err != nil {
				discard(conn)
			}
		}
		return err
	})
}

// commit ends a transaction, and returns nil only if it is as durable as PostgreSQL is set to make it.
//
// A COMMIT waits for a synchronous standby without end. statement_timeout does
// not apply, and the backend would not notice a closed connection. Only a cancel
// request frees it, which lib/pq sends when the context ends. PostgreSQL then
// reports success with a warning, although a failover would lose the transaction.
func (p *Pool) commit(ctx context.Context, conn *sqlx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	s := sessionOf(conn)
	// Someone else may cancel the wait too, so the warning must get through.
	_, err := conn.ExecContext(ctx, `SET LOCAL client_min_messages=warning;COMMIT`)
	switch {
	case s != nil && s.unreplicated.Load():
		err = errors.New("the synchronous standby did not confirm it")
	case ctx.Err() != nil:
		err = fmt.Errorf("no answer within %s", p.limit)
	case err == nil:
		return nil
	case refused(err):
		if pq.As(err, "25P02") != nil { // The transaction had failed before, and is still open.
			discard(conn)
		}
		return err
	}
	discard(conn)
	// Only the text is kept, so that nothing takes this for an error that allows another try.
	return fmt.Errorf("%w: PostgreSQL: commit: %s", model.ErrOutcomeUnknown, err.Error())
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
		discard(conn)
		// The idle connections have most likely gone the same way, and a
		// silent one takes seconds to find out.
		p.db.SetMaxIdleConns(0)
		p.db.SetMaxIdleConns(p.size)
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

// sessionOf is nil if conn has been closed.
func sessionOf(conn *sqlx.Conn) (s *session) {
	_ = conn.Raw(func(raw any) error {
		s, _ = raw.(*session)
		return nil
	})
	return s
}

// discard keeps conn from going back to the pool. lib/pq can leave a
// connection in the middle of a reply without reporting it as bad.
func discard(conn *sqlx.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // Returns that same error.
}
