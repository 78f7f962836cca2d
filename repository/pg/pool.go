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

func newPool(config pq.Config, size int, limit, lease time.Duration) (*Pool, error) {
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	// The extra second lets PostgreSQL's statement_timeout fire first, which keeps the connection.
	connector.Dialer(dialer{silence: limit + time.Second})
	db := sqlx.NewDb(sql.OpenDB(connector), "postgres")
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxIdleTime(time.Minute)
	return &Pool{db: db, size: size, limit: limit, lease: lease}, nil
}

// ConnFunc is work on one connection.
type ConnFunc func(ctx context.Context, conn *sqlx.Conn) error

// Do runs fn, which must be safe to repeat. A caller that goes away does not
// interrupt it, because lib/pq closes a connection whose query is cancelled.
func (p *Pool) Do(ctx context.Context, fn ConnFunc) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.limit)
		defer cancel()
		return fn(ctx, conn)
	})
}

// Select runs a query, and scans all its rows.
func Select[T any](ctx context.Context, p *Pool, query string, args ...any) ([]T, error) {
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
	var commitErr error
	err := p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// Cancelling a COMMIT would only make its outcome unknown.
		finish := context.WithoutCancel(ctx)
		if err := fn(ctx, conn); err != nil {
			if !broken(err) {
				if _, err := conn.ExecContext(finish, `ROLLBACK`); err != nil {
					discard(conn)
				}
			}
			return err
		}
		_, err := conn.ExecContext(finish, `COMMIT`)
		if refused(err) {
			return err
		}
		if commitErr = err; err != nil {
			discard(conn)
		}
		return nil
	})
	if commitErr != nil {
		return fmt.Errorf("%w: PostgreSQL: commit: %w", model.ErrOutcomeUnknown, commitErr)
	}
	return err
}

// use runs fn on a connection. If that turns out to have died while it was
// idle, as all do when PostgreSQL restarts, fn runs again on a new one.
func (p *Pool) use(ctx context.Context, fn ConnFunc) error {
	start := time.Now()
	err := p.try(ctx, fn)
	if errors.Is(err, errBroken) && time.Since(start) < time.Second && ctx.Err() == nil {
		err = p.try(ctx, fn)
	}
	return err
}

var errBroken = fmt.Errorf("%w: PostgreSQL: connection broken", model.ErrUnavailable)

func (p *Pool) try(ctx context.Context, fn ConnFunc) error {
	wait, cancel := context.WithTimeout(ctx, statementLimit)
	conn, err := p.db.Connx(wait)
	cancel()
	if err != nil {
		return fmt.Errorf("%w: PostgreSQL: connect: %w", model.ErrUnavailable, err)
	}
	defer conn.Close()

	err = fn(ctx, conn)
	if broken(err) {
		discard(conn)
		// The idle connections have most likely gone the same way, and a
		// silent one takes seconds to find out.
		p.db.SetMaxIdleConns(0)
		p.db.SetMaxIdleConns(p.size)
		return fmt.Errorf("%w: %w", errBroken, err)
	}
	if pq.As(err) != nil {
		return classify(err)
	}
	return err
}

// discard keeps conn from going back to the pool. lib/pq can leave a
// connection in the middle of a reply without reporting it as bad.
func discard(conn *sqlx.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // Returns that same error.
}
