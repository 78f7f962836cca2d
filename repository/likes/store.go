// Package likes stores targets, their likes and other reactions, and their view
// counts in PostgreSQL.
//
// Everything that changes a target's reactions holds that target's row lock, and
// locks boards before comments. That, and the primary key of the reactions, keeps
// counts exact whatever happens to the lock in Redis.
//
// It is not for other programs to import.
package likes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/migrations"
	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Store is the tables of targets and likes.
type Store struct {
	db    *pg.DB
	epoch int64
	// lists runs the queries for callers' pages. It may be a standby, so they must not write.
	lists pg.Querier
}

// New returns the store for a process that works in the given epoch of the mode.
// After a switch of mode, its reads and writes fail with ErrModeSwitched.
func New(db *pg.DB, epoch int64) *Store { return &Store{db: db, epoch: epoch, lists: db.Lists} }

// ListingFrom returns a copy of the store that reads callers' pages from lists.
func (s *Store) ListingFrom(lists pg.Querier) *Store {
	other := *s
	other.lists = lists
	return &other
}

// Ping checks that PostgreSQL could take a like, and is still in this process's mode.
func (s *Store) Ping(ctx context.Context) error {
	err := s.db.CheckDisk(ctx)
	if err == nil {
		err = s.db.Writes.TransactInline(ctx, s.trialWrite)
	}
	if err == nil || errors.Is(err, model.ErrModeSwitched) {
		return err
	}
	return model.Unavailable(err)
}

// trialWrite needs all that a like needs, and changes nothing. EXPLAIN checks
// privileges and takes the table locks, but fires no trigger. The row that comes
// and goes makes the COMMIT wait for the disk and for a synchronous standby.
func (s *Store) trialWrite(ctx context.Context, conn *sqlx.Conn, begin string) error {
	_, err := conn.ExecContext(ctx, begin+fmt.Sprintf(`
		SELECT likelock.check_epoch(%d);
		EXPLAIN UPDATE likelock.boards SET like_count = like_count WHERE false;
		EXPLAIN INSERT INTO likelock.board_likes (board_id, member_id) VALUES ('', '');
		INSERT INTO likelock.servers (id, seen_at, format) VALUES (%[2]s, '-infinity', %[3]d);
		DELETE FROM likelock.servers WHERE id = %[2]s`, s.epoch, pq.QuoteLiteral(rand.Text()), migrations.Format))
	return err
}
