package repository

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// pool is a bounded set of connections on which every wait has a limit.
type pool struct {
	db    *sqlx.DB
	size  int
	limit time.Duration
}

func newPool(config pq.Config, size int, limit time.Duration) (*pool, error) {
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	// The extra second lets the server's own timeout speak first.
	connector.Dialer(dialer{silence: limit + time.Second})
	db := sqlx.NewDb(sql.OpenDB(connector), "postgres")
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxIdleTime(time.Minute)
	return &pool{db: db, size: size, limit: limit}, nil
}

// connFunc is work on one connection.
type connFunc func(ctx context.Context, conn *sqlx.Conn) error

// read runs fn, which must be safe to repeat. A caller that goes away does not
// interrupt it: lib/pq would pay for that with the connection.
func (p *pool) read(ctx context.Context, fn connFunc) error {
	return p.use(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.limit)
		defer cancel()
		return fn(ctx, conn)
	})
}

func selectAll[T any](ctx context.Context, p *pool, query string, args ...any) ([]T, error) {
	var rows []T
	err := p.read(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		rows = nil
		return conn.SelectContext(ctx, &rows, query, args...)
	})
	return rows, err
}

// transact runs fn, which sends its own BEGIN, and commits. It may run fn
// twice, if the first run was certainly rolled back. Only a failure of the
// COMMIT itself is ErrOutcomeUnknown.
func (p *pool) transact(ctx context.Context, fn connFunc) error {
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
		if _, commitErr = conn.ExecContext(finish, `COMMIT`); commitErr != nil {
			discard(conn)
		}
		return nil
	})
	if commitErr != nil {
		return fmt.Errorf("%w: PostgreSQL: commit: %w", ErrOutcomeUnknown, commitErr)
	}
	return err
}

// use runs fn on a connection. If that turns out to have died while it was
// idle, as all do when PostgreSQL restarts, fn runs again on a new one.
func (p *pool) use(ctx context.Context, fn connFunc) error {
	start := time.Now()
	err := p.try(ctx, fn)
	if errors.Is(err, errBroken) && time.Since(start) < time.Second && ctx.Err() == nil {
		err = p.try(ctx, fn)
	}
	return err
}

var errBroken = fmt.Errorf("%w: PostgreSQL: connection broken", ErrUnavailable)

func (p *pool) try(ctx context.Context, fn connFunc) error {
	wait, cancel := context.WithTimeout(ctx, statementLimit)
	conn, err := p.db.Connx(wait)
	cancel()
	if err != nil {
		return fmt.Errorf("%w: PostgreSQL: connect: %w", ErrUnavailable, err)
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

// broken says whether err came from the connection and not from a statement.
func broken(err error) bool {
	if err == nil || errors.Is(err, ErrUnavailable) || errors.Is(err, ErrOutcomeUnknown) {
		return false // The last two are from another store, used inside the transaction.
	}
	if server := pq.As(err); server != nil {
		return server.Fatal()
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}

// classify marks the errors from PostgreSQL that callers act on.
func classify(err error) error {
	code := pq.As(err).Code
	switch code {
	case "55P03", "40P01": // lock_not_available, deadlock_detected
		return fmt.Errorf("%w: %w", ErrBusy, err)
	case "LL001": // raised by likelock.check_epoch
		return ErrFenced
	case "25006": // read_only_sql_transaction, as on a standby
		return fmt.Errorf("%w: PostgreSQL: %w", ErrUnavailable, err)
	}
	switch code.Class() {
	case "08", "53", "57", "58": // connection, resources, shutdown or timeout, system
		return fmt.Errorf("%w: PostgreSQL: %w", ErrUnavailable, err)
	}
	return err
}
