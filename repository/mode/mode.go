// Package mode stores in PostgreSQL which mode is in force, and a heartbeat for
// each running server.
//
// It is not for other programs to import.
package mode

import (
	"context"
	"database/sql"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

const (
	selectMode = `SELECT epoch, valid_from, likes_buffered, views_buffered, redis_prefix FROM likelock.mode`
	heartbeat  = `
		INSERT INTO likelock.servers (id, seen_at, format) SELECT $1, clock_timestamp(), $3 WHERE likelock.check_epoch($2)
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at`
)

// Store is the tables of the mode and the servers.
type Store struct {
	db *pg.DB
}

// New returns the store in db.
func New(db *pg.DB) *Store { return &Store{db: db} }

// Read gives the mode in force.
func (s *Store) Read(ctx context.Context) (stored model.StoredMode, err error) {
	err = s.db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		return conn.GetContext(ctx, &stored, selectMode)
	})
	return stored, err
}

// Update replaces the mode in force with what decide makes of it, and records
// that server runs in it. Calls take turns, so no other server joins meanwhile.
//
// It first forgets the servers that have been silent for ttl. lastSeen is the
// latest heartbeat of the rest, or the zero time if none is left.
func (s *Store) Update(ctx context.Context, server string, ttl time.Duration,
	decide func(old model.StoredMode, lastSeen time.Time) (model.StoredMode, error),
) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		var (
			old      model.StoredMode
			lastSeen sql.NullTime
		)
		if err := conn.GetContext(ctx, &old, selectMode+` FOR UPDATE`); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, `
			DELETE FROM likelock.servers WHERE seen_at < clock_timestamp() - make_interval(secs => $1)`, ttl.Seconds()); err != nil {
			return err
		}
		if err := conn.GetContext(ctx, &lastSeen, `SELECT max(seen_at) FROM likelock.servers`); err != nil {
			return err
		}
		next, err := decide(old, lastSeen.Time)
		if err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, `
			UPDATE likelock.mode
			SET epoch = $1, valid_from = $2, likes_buffered = $3, views_buffered = $4, redis_prefix = $5`,
			next.Epoch, next.ValidFrom, next.LikesBuffered, next.ViewsBuffered, next.Prefix); err != nil {
			return err
		}
		_, err = conn.ExecContext(ctx, heartbeat, server, next.Epoch, migrations.Format)
		return err
	})
}

// Heartbeat records that a server still runs in epoch, or fails with ErrModeSwitched.
func (s *Store) Heartbeat(ctx context.Context, server string, epoch int64) error {
	return s.exec(ctx, heartbeat, server, epoch, migrations.Format)
}

// Leave records that a server has stopped.
func (s *Store) Leave(ctx context.Context, server string) error {
	return s.exec(ctx, `DELETE FROM likelock.servers WHERE id = $1`, server)
}

func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	return s.db.Writes.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, statement, args...)
		return err
	})
}
