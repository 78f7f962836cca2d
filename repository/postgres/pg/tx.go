package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
)

// Transact runs fn in a READ COMMITTED transaction, and commits if fn returns
// nil. A wait for a row soon ends in ErrBusy. It may run fn again after a run
// that was rolled back.
func (p *Pool) Transact(ctx context.Context, fn ConnFunc) error { return p.transactAfter(ctx, "", fn) }

// TransactByIndex is Transact with the settings ByIndex.
func (p *Pool) TransactByIndex(ctx context.Context, fn ConnFunc) error {
	return p.transactAfter(ctx, ByIndex, fn)
}

func (p *Pool) transactAfter(ctx context.Context, settings string, fn ConnFunc) error {
	return p.TransactInline(ctx, func(ctx context.Context, conn *sqlx.Conn, begin string) error {
		if _, err := conn.ExecContext(ctx, begin+fmt.Sprintf("SET LOCAL lock_timeout=%d;", rowWait.Milliseconds())+settings); err != nil {
			return err
		}
		return fn(ctx, conn)
	})
}

// TransactInline is Transact for work that saves a round trip by sending begin
// in front of its own first statement. It sets no limit on a wait for a row.
func (p *Pool) TransactInline(ctx context.Context, fn func(ctx context.Context, conn *sqlx.Conn, begin string) error) error {
	return p.transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error { return fn(ctx, conn, p.begin) })
}

// TransactLong runs fn once, in a transaction on a connection of its own whose
// statements may take an hour. mode is the text that follows the word BEGIN.
func (db *DB) TransactLong(ctx context.Context, mode string, fn ConnFunc) error {
	pool := newPool(db.hosts, 1, time.Hour, jobLimit)
	defer pool.db.Close()
	begun := false
	return pool.transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		if begun {
			return errBroken
		}
		begun = true
		if _, err := conn.ExecContext(ctx, fmt.Sprintf(
			"BEGIN %s;SET LOCAL statement_timeout=%d;SET LOCAL idle_in_transaction_session_timeout=%d",
			mode, pool.limit.Milliseconds(), pool.lease.Milliseconds())); err != nil {
			return err
		}
		return fn(ctx, conn)
	})
}

// Exec runs a statement, and returns how many rows it wrote.
func Exec(ctx context.Context, conn *sqlx.Conn, statement string, args ...any) (int64, error) {
	result, err := conn.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
