// Package ban stores in PostgreSQL which members are banned.
//
// It is not for other programs to import.
package ban

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Store is the table of bans.
type Store struct {
	db *pg.DB
}

// New returns the store in db.
func New(db *pg.DB) *Store { return &Store{db: db} }

// change runs fn after giving the bans a new revision, which it passes on. Such
// transactions take turns, so they commit in the order of their revisions.
func (s *Store) change(ctx context.Context, fn func(ctx context.Context, conn *sqlx.Conn, revision time.Time) error) error {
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
func (s *Store) Add(ctx context.Context, member string, limit int) (room bool, err error) {
	err = s.change(ctx, func(ctx context.Context, conn *sqlx.Conn, revision time.Time) error {
		// The update makes a ban that is there already count as a changed row.
		changed, err := pg.Exec(ctx, conn, `
			INSERT INTO likelock.bans AS old
			SELECT $1::text, $2::timestamptz WHERE (SELECT count(*) FROM likelock.bans WHERE member_id <> $1) < $3
			ON CONFLICT (member_id) DO UPDATE SET banned_at = old.banned_at`, member, revision, limit)
		room = changed > 0
		return err
	})
	return room, err
}

// Remove lifts a member's ban.
func (s *Store) Remove(ctx context.Context, member string) error {
	return s.change(ctx, func(ctx context.Context, conn *sqlx.Conn, _ time.Time) error {
		_, err := conn.ExecContext(ctx, `DELETE FROM likelock.bans WHERE member_id = $1`, member)
		return err
	})
}

// Age is how long ago a member was banned. It is negative if they are not.
func (s *Store) Age(ctx context.Context, member string) (time.Duration, error) {
	seconds, err := pg.Select[float64](ctx, s.db.Reads, `
		SELECT greatest(extract(epoch FROM clock_timestamp() - banned_at), 0) FROM likelock.bans WHERE member_id = $1`, member)
	if err != nil || len(seconds) == 0 {
		return -1, err
	}
	return time.Duration(seconds[0] * float64(time.Second)), nil
}

// Update is what has happened to the bans since some revision.
type Update struct {
	Revision time.Time `db:"revision"`
	// Added is the members who were banned since, and Total how many are banned in all.
	Added pq.StringArray `db:"added"`
	Total int            `db:"total"`
}

// Since gives the update from a revision, or nil if that is still the present
// one. From the zero time, Added is all the bans.
func (s *Store) Since(ctx context.Context, revision time.Time) (*Update, error) {
	updates, err := pg.Select[*Update](ctx, s.db.Reads, `
		SELECT bans AS revision, ARRAY(SELECT member_id FROM likelock.bans WHERE banned_at > $1) AS added,
			(SELECT count(*) FROM likelock.bans) AS total
		FROM likelock.revisions WHERE bans <> $1`, revision)
	if err != nil || len(updates) == 0 {
		return nil, err
	}
	return updates[0], nil
}

// List gives bans, newest first.
func (s *Store) List(ctx context.Context, after model.Position, limit int) ([]model.Ban, error) {
	return pg.Select[model.Ban](ctx, s.db.Lists, `
		SELECT member_id, banned_at FROM likelock.bans WHERE $1 = '' OR (banned_at, member_id) < ($2, $1)
		ORDER BY banned_at DESC, member_id DESC LIMIT $3`, after.ID, after.At, limit)
}
