package likes

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Tx is a READ COMMITTED transaction whose waits for a row end in ErrBusy.
type Tx struct {
	conn  *sqlx.Conn
	epoch int64
}

// TxFunc is the work of a transaction, which commits if it returns nil. It may
// be called again after a run that was rolled back.
type TxFunc func(context.Context, *Tx) error

// Transact runs fn in a short transaction.
func (s *Store) Transact(ctx context.Context, fn TxFunc) error {
	return s.transact(ctx, s.db.Edits, fn)
}

// Job is Transact for statements that may take up to a minute.
func (s *Store) Job(ctx context.Context, fn TxFunc) error { return s.transact(ctx, s.db.Jobs, fn) }

func (s *Store) transact(ctx context.Context, pool *pg.Pool, fn TxFunc) error {
	return pool.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		return fn(ctx, &Tx{conn: conn, epoch: s.epoch})
	})
}

// IfHeld says what Lock does about a row that someone else holds.
type IfHeld string

// Lock either waits briefly for a held row, or leaves it out.
const (
	Wait IfHeld = ""
	Skip IfHeld = "SKIP LOCKED"
)

// Lock takes the row locks of those of ids that exist, in id order, and returns the rows.
func (tx *Tx) Lock(ctx context.Context, kind model.Kind, ids []string, ifHeld IfHeld) ([]model.State, error) {
	var rows []model.State
	err := tx.conn.SelectContext(ctx, &rows, forKind(kind, `
		SELECT id, {likes} AS likes, view_count AS views, {parent} AS parent, state AS moderation, {version} AS row_version
		FROM likelock.{targets} WHERE {of_kind} AND id = ANY ($1) ORDER BY id FOR NO KEY UPDATE `+string(ifHeld)), ids)
	return rows, err
}

// CheckEpoch fails with ErrModeSwitched if the mode has been switched.
func (tx *Tx) CheckEpoch(ctx context.Context) error {
	_, err := tx.conn.ExecContext(ctx, `SELECT likelock.check_epoch($1)`, tx.epoch)
	return err
}

// SetVersion gives version to targets whose rows are locked.
func (tx *Tx) SetVersion(ctx context.Context, kind model.Kind, ids []string, version int64) error {
	_, err := tx.conn.ExecContext(ctx, forKind(kind, `
		UPDATE likelock.{kind}s SET version = $2 WHERE id = ANY ($1)`), ids, version)
	return err
}
