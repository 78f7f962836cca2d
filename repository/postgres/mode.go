package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

const selectMode = `SELECT epoch, valid_from, likes_buffered, views_buffered, redis_prefix FROM likelock.mode`

// heartbeat is a query that records that a server runs in epoch, and gives a Heartbeat.
func heartbeat(server string, epoch int64) string {
	return fmt.Sprintf(`
		INSERT INTO likelock.servers (id, seen_at, format) SELECT %[1]s, clock_timestamp(), %[3]d WHERE likelock.check_epoch(%[2]d)
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at
		RETURNING seen_at AS at, coalesce((SELECT seen_at FROM likelock.servers WHERE id = %[1]s), 'epoch') AS previous`,
		pq.QuoteLiteral(server), epoch, migrations.Format)
}

// Heartbeat is when a server's heartbeat was recorded, and when the last one that the database has was.
type Heartbeat struct {
	At, Previous time.Time
}

// Mode is the mode in force, and a heartbeat for each running server.
type Mode struct {
	db *pg.DB
}

// NewMode returns the store in db.
func NewMode(db *pg.DB) *Mode { return &Mode{db: db} }

// Read gives the mode in force.
func (s *Mode) Read(ctx context.Context) (model.StoredMode, error) {
	return pg.Get[model.StoredMode](ctx, s.db.Reads, selectMode)
}

// Update replaces the mode in force with what decide makes of it, and records
// that server runs in it. Calls take turns, so no other server joins meanwhile.
//
// lastSeen is the latest heartbeat of any server, or the zero time if all have been silent for ttl. A silent
// server's row stays for a week, because the server takes the lack of it for a rewind of the database.
func (s *Mode) Update(ctx context.Context, server string, ttl time.Duration,
	decide func(old model.StoredMode, lastSeen time.Time) (model.StoredMode, error),
) (beat Heartbeat, err error) {
	err = s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		var (
			old      model.StoredMode
			lastSeen sql.NullTime
		)
		if err := conn.GetContext(ctx, &old, selectMode+` FOR UPDATE`); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, `DELETE FROM likelock.servers WHERE seen_at < now() - interval '7 days'`); err != nil {
			return err
		}
		if err := conn.GetContext(ctx, &lastSeen, `
			SELECT max(seen_at) FROM likelock.servers WHERE seen_at >= clock_timestamp() - make_interval(secs => $1)`, ttl.Seconds()); err != nil {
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
		return conn.GetContext(ctx, &beat, heartbeat(server, next.Epoch))
	})
	return beat, err
}

// Heartbeat records that a server still runs in epoch, or fails with ErrModeSwitched.
func (s *Mode) Heartbeat(ctx context.Context, server string, epoch int64) (Heartbeat, error) {
	return pg.Get[Heartbeat](ctx, s.db.Writes, heartbeat(server, epoch))
}

// Leave records that a server has stopped.
func (s *Mode) Leave(ctx context.Context, server string) error {
	return s.db.Writes.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `DELETE FROM likelock.servers WHERE id = $1`, server)
		return err
	})
}
