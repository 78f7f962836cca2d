package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/service/model"
)

// Exclusively runs fn while it holds an advisory lock, or fails at once with ErrBusy if
// another process has that. fn gets connections of its own, in no transaction, whose
// statements may take up to limit.
//
// It never waits for the lock, because a statement that waits keeps a snapshot. CREATE INDEX
// CONCURRENTLY waits for every older snapshot, and the lock's holder may be waiting for
// that build. PostgreSQL could not see the deadlock, since the holder has two connections.
func (db *DB) Exclusively(ctx context.Context, lock int64, limit time.Duration, fn func(*sqlx.DB) error) error {
	pool := newPool(db.hosts, 2, limit, limit)
	defer pool.db.Close()

	// A lock of a session would be lost behind a pooler, so a transaction on a second connection holds
	// it. That is READ COMMITTED, and its query has no parameters, so it keeps no snapshot while it is idle.
	guard, err := pool.db.Connx(ctx)
	if err != nil {
		return err
	}
	defer guard.Close()
	var locked bool
	if err := guard.GetContext(ctx, &locked, fmt.Sprintf(`
		BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = %d;
		SELECT pg_try_advisory_xact_lock(%d)`, limit.Milliseconds(), lock)); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementLimit)
		defer cancel()
		_, _ = guard.ExecContext(ctx, `ROLLBACK`) // If that fails, closing the connection frees the lock.
	}()
	if !locked {
		return model.ErrBusy
	}
	return fn(pool.db)
}
