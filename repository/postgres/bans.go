package postgres

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Bans is the table of banned members.
type Bans struct {
	db *pg.DB
}

// NewBans returns the bans in db.
func NewBans(db *pg.DB) *Bans { return &Bans{db: db} }

// change runs fn after giving the bans a new revision, which it passes on. Such
// transactions take turns, so they commit in the order of their revisions.
func (s *Bans) change(ctx context.Context, fn func(ctx context.Context, conn *sqlx.Conn, revision time.Time) error) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		var revision time.Time
		if err := conn.GetContext(ctx, &revision, `
			UPDATE likelock.revisions SET bans = greatest(clock_timestamp(), bans + '1 microsecond') RETURNING bans`); err != nil {
			return err
		}
		return fn(ctx, conn, revision)
	})
}

// Add bans a member unless there are limit bans of others, and says whether there was room.
func (s *Bans) Add(ctx context.Context, member string, limit int) (room bool, err error) {
	err = s.change(ctx, func(ctx context.Context, conn *sqlx.Conn, revision time.Time) error {
		return conn.GetContext(ctx, &room, `
			WITH added AS (
				INSERT INTO likelock.bans SELECT $1::text, $2::timestamptz FROM likelock.revisions WHERE ban_count < $3
				ON CONFLICT DO NOTHING RETURNING true)
			UPDATE likelock.revisions SET ban_count = ban_count + (SELECT count(*) FROM added)
			RETURNING EXISTS (SELECT FROM added) OR EXISTS (SELECT FROM likelock.bans WHERE member_id = $1)`, member, revision, limit)
	})
	return room, err
}

// Remove lifts a member's ban. A server that looks less often than lifted bans are kept finds its count wrong, and reads all.
func (s *Bans) Remove(ctx context.Context, member string) error {
	return s.change(ctx, func(ctx context.Context, conn *sqlx.Conn, revision time.Time) error {
		_, err := conn.ExecContext(ctx, `
			WITH removed AS (
				DELETE FROM likelock.bans WHERE member_id = $1 RETURNING member_id
			), lifted AS (
				INSERT INTO likelock.lifted_bans SELECT member_id, $2::timestamptz FROM removed
				ON CONFLICT (member_id) DO UPDATE SET lifted_at = excluded.lifted_at
			), forgotten AS (
				DELETE FROM likelock.lifted_bans WHERE lifted_at < now() - interval '5 minutes' AND member_id <> $1
			)
			UPDATE likelock.revisions SET ban_count = ban_count - (SELECT count(*) FROM removed)`, member, revision)
		return err
	})
}

// ForgetLifted removes the record that a member's ban was lifted.
func (s *Bans) ForgetLifted(ctx context.Context, member string) error {
	return s.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		_, err := conn.ExecContext(ctx, `DELETE FROM likelock.lifted_bans WHERE member_id = $1`, member)
		return err
	})
}

// Age is how long ago a member was banned. It is negative if they are not.
func (s *Bans) Age(ctx context.Context, member string) (time.Duration, error) {
	seconds, err := pg.Select[float64](ctx, s.db.Reads, `
		SELECT greatest(extract(epoch FROM clock_timestamp() - banned_at), 0) FROM likelock.bans WHERE member_id = $1`, member)
	if err != nil || len(seconds) == 0 {
		return -1, err
	}
	return time.Duration(seconds[0] * float64(time.Second)), nil
}

// BanUpdate is what has happened to the bans since some revision.
type BanUpdate struct {
	Revision time.Time
	// Lifted is the members whose bans were lifted since, and Added those who were banned since and still are.
	Lifted, Added pq.StringArray
	// Total is how many are banned in all.
	Total int
}

// Since gives the update from a revision, or nil if that is still the present
// one. From the zero time, Added is all the bans.
func (s *Bans) Since(ctx context.Context, revision time.Time) (*BanUpdate, error) {
	updates, err := pg.Select[*BanUpdate](ctx, s.db.Reads, `
		SELECT bans AS revision, ban_count AS total,
			ARRAY(SELECT member_id FROM likelock.lifted_bans WHERE lifted_at > $1) AS lifted,
			ARRAY(SELECT member_id FROM likelock.bans WHERE banned_at > $1) AS added
		FROM likelock.revisions WHERE bans <> $1`, revision)
	if err != nil || len(updates) == 0 {
		return nil, err
	}
	return updates[0], nil
}

// List gives bans, newest first.
func (s *Bans) List(ctx context.Context, after model.Position, limit int) ([]model.Ban, error) {
	return pg.Select[model.Ban](ctx, s.db.Lists, `
		SELECT member_id, banned_at FROM likelock.bans WHERE $1 = '' OR (banned_at, member_id) < ($2, $1)
		ORDER BY banned_at DESC, member_id DESC LIMIT $3`, after.ID, after.At, limit)
}
