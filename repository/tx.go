package repository

import (
	"context"
	"fmt"

	"github.com/jmoiron/sqlx"
)

// Tx is a READ COMMITTED transaction whose waits for a row end in ErrBusy.
type Tx struct {
	conn  *sqlx.Conn
	epoch int64
}

// Transact runs fn in a transaction, and commits if fn returns nil. It may run
// fn again after a run that was rolled back.
func (p *Postgres) Transact(ctx context.Context, fn func(context.Context, *Tx) error) error {
	return p.transact(ctx, p.edits, fn)
}

// Job is Transact for statements that may take up to a minute.
func (p *Postgres) Job(ctx context.Context, fn func(context.Context, *Tx) error) error {
	return p.transact(ctx, p.jobs, fn)
}

func (p *Postgres) transact(ctx context.Context, pool *pool, fn func(context.Context, *Tx) error) error {
	begin := p.begin(pool.limit) + fmt.Sprintf("SET LOCAL lock_timeout=%d", rowWait.Milliseconds())
	return pool.transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		if _, err := conn.ExecContext(ctx, begin); err != nil {
			return err
		}
		return fn(ctx, &Tx{conn: conn, epoch: p.epoch})
	})
}

// Patience says what Lock does about a row that someone else holds.
type Patience string

// The kinds of patience.
const (
	Wait Patience = ""
	Skip Patience = "SKIP LOCKED"
)

// Lock takes the row locks of those of ids that exist, in id order, and returns the rows.
func (tx *Tx) Lock(ctx context.Context, kind Kind, ids []string, patience Patience) ([]State, error) {
	var rows []State
	err := tx.conn.SelectContext(ctx, &rows, kind.sql(`
		SELECT id, like_count AS likes, {views} AS views, {parent} AS parent, version AS row_version
		FROM likelock.{kind}s WHERE id = ANY ($1) ORDER BY id FOR NO KEY UPDATE `+string(patience)), ids)
	return rows, err
}

// CheckEpoch fails with ErrFenced if the mode has been switched.
func (tx *Tx) CheckEpoch(ctx context.Context) error {
	_, err := tx.conn.ExecContext(ctx, `SELECT likelock.check_epoch($1)`, tx.epoch)
	return err
}

// SetVersion gives version to targets whose rows are locked.
func (tx *Tx) SetVersion(ctx context.Context, kind Kind, ids []string, version int64) error {
	_, err := tx.conn.ExecContext(ctx, kind.sql(`
		UPDATE likelock.{kind}s SET version = $2 WHERE id = ANY ($1)`), ids, version)
	return err
}

// change runs a statement, and returns how many rows it wrote.
func (tx *Tx) change(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
