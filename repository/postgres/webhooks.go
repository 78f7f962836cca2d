package postgres

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
)

// ErrSenderReplaced says that a sender was silent for too long, and must join again.
var ErrSenderReplaced = errors.New("this server was out of touch with PostgreSQL, and others may have taken over")

// Webhooks is each receiver's place in the change feed, and which server sends to it.
//
// A server joins as a sender under a name that is never used again, and renews its
// lease on that name. It may claim a receiver whose sender's lease has expired.
type Webhooks struct {
	db *pg.DB
}

// NewWebhooks returns the store in db.
func NewWebhooks(db *pg.DB) *Webhooks { return &Webhooks{db: db} }

// Join adds a sender that is alive for lease. A receiver that is new starts at cursor.
func (s *Webhooks) Join(ctx context.Context, sender string, lease time.Duration, receivers []string, cursor Cursor) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// The lock keeps the feed from being turned off until this sender can be seen.
		var on bool
		if err := conn.GetContext(ctx, &on, `SELECT retention IS NOT NULL FROM likelock.feed FOR UPDATE`); err != nil {
			return err
		}
		if !on {
			return ErrFeedOff
		}
		_, err := conn.ExecContext(ctx, `
			WITH gone AS (
				DELETE FROM likelock.webhook_senders WHERE alive_until < now()
			), joined AS (
				INSERT INTO likelock.webhook_senders VALUES ($1, clock_timestamp() + make_interval(secs => $2)))
			INSERT INTO likelock.webhooks SELECT unnest($3::text[]), $4, $5 ON CONFLICT DO NOTHING`,
			sender, lease.Seconds(), receivers, cursor.Position, cursor.Checksum)
		return err
	})
}

// Webhook is the state of one receiver.
type Webhook struct {
	ID string
	// Cursor is the last change that it has taken.
	Cursor
	// Mine says that the sender who asked is the one to send to it.
	Mine bool
	// Gone says that it has answered 410, and has not been resumed since.
	Gone bool
	// Behind is how many changes wait for it, and LagSeconds is the age of the oldest.
	Behind     int64
	LagSeconds float64 `db:"lag_seconds"`
}

// Renew keeps a sender alive for lease from now, claims those of the receivers that have no
// sender alive, and gives the state of all. It fails with ErrSenderReplaced if the sender's time was up.
func (s *Webhooks) Renew(ctx context.Context, sender string, lease time.Duration, receivers []string) (states []Webhook, err error) {
	// Heartbeats use this pool, which no flood of reads can fill.
	err = s.db.Writes.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		renewed, err := pg.Exec(ctx, conn, `
			UPDATE likelock.webhook_senders SET alive_until = clock_timestamp() + make_interval(secs => $2)
			WHERE name = $1 AND alive_until > clock_timestamp()`, sender, lease.Seconds())
		if err != nil {
			return err
		}
		if renewed == 0 {
			return ErrSenderReplaced
		}
		if _, err := conn.ExecContext(ctx, `
			UPDATE likelock.webhooks SET sender = $1 WHERE id IN (
				SELECT id FROM likelock.webhooks
				WHERE id = ANY ($2) AND sender NOT IN (SELECT name FROM likelock.webhook_senders WHERE alive_until > now())
				FOR UPDATE SKIP LOCKED)`, sender, receivers); err != nil {
			return err
		}
		states = nil
		return conn.SelectContext(ctx, &states, `
			SELECT id, position, checksum, sender = $1 AS mine, head - greatest(position, start) AS behind, paused_until = 'infinity' AS gone,
				coalesce((SELECT greatest(date_part('epoch', now() - at), 0) FROM likelock.changes AS next
					WHERE next.position > webhooks.position ORDER BY next.position LIMIT 1), 0) AS lag_seconds
			FROM likelock.webhooks, likelock.feed_bounds WHERE id = ANY ($2)`, sender, receivers)
	})
	return states, err
}

// Leave ends a sender, so that others take over at once.
func (s *Webhooks) Leave(ctx context.Context, sender string) error {
	return s.db.Writes.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `DELETE FROM likelock.webhook_senders WHERE name = $1`, sender)
		return err
	})
}

// Advance records that a receiver has taken the changes up to cursor, unless it has another sender by now.
// If a failover has lost the cursor's change, the stored cursor stays, and Resume goes on from there.
func (s *Webhooks) Advance(ctx context.Context, sender, receiver string, cursor Cursor) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `
			UPDATE likelock.webhooks SET position = $3, checksum = $4 WHERE sender = $1 AND id = $2 AND (
				$3 <= (SELECT start FROM likelock.feed_bounds)
				OR $4 = (SELECT checksum FROM likelock.changes WHERE position >= $3 ORDER BY position LIMIT 1))`,
			sender, receiver, cursor.Position, cursor.Checksum)
		return err
	})
}

// Resume gives the place at which to go on after a cursor has expired: the
// stored one, or the start of the feed if that is later. lost is how many changes that skips.
//
// The stored place is the earlier one if the database has gone back in time.
func (s *Webhooks) Resume(ctx context.Context, sender, receiver string) (cursor Cursor, lost int64, err error) {
	err = s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		err := conn.QueryRowContext(ctx, `
			WITH stored AS (
				SELECT position, checksum, start, start_checksum,
					position > start AND checksum = (SELECT checksum FROM likelock.changes WHERE position >= webhooks.position ORDER BY position LIMIT 1) AS kept
				FROM likelock.webhooks, likelock.feed_bounds WHERE sender = $1 AND id = $2 FOR UPDATE OF webhooks)
			UPDATE likelock.webhooks SET position = CASE WHEN kept THEN stored.position ELSE start END,
				checksum = CASE WHEN kept THEN stored.checksum ELSE start_checksum END
			FROM stored WHERE id = $2
			RETURNING webhooks.position, webhooks.checksum, greatest(start - stored.position, 0)`,
			sender, receiver).Scan(&cursor.Position, &cursor.Checksum, &lost)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrSenderReplaced
		}
		return err
	})
	return cursor, lost, err
}
