// Package likes stores boards, comments, likes and view counts in PostgreSQL.
//
// Everything that changes a target's likes holds that target's row lock, and
// locks boards before comments. That, and the primary key of the likes, keeps
// counts exact whatever happens to the lock in Redis.
//
// It is not for other programs to import.
package likes

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Store is the tables of targets and likes.
type Store struct {
	db    *pg.DB
	epoch int64
}

// New returns the store for a process that works in the given epoch of the mode.
// After a switch of mode, its reads and writes fail with ErrModeSwitched.
func New(db *pg.DB, epoch int64) *Store { return &Store{db: db, epoch: epoch} }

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
		INSERT INTO likelock.servers (id, seen_at) VALUES (%[2]s, '-infinity');
		DELETE FROM likelock.servers WHERE id = %[2]s`, s.epoch, pq.QuoteLiteral(rand.Text())))
	return err
}

// forKind fills in a statement that is written once for both kinds. {kind}
// becomes the kind's name. {views} and {parent} become the column that only one
// kind has, or its zero value.
func forKind(kind model.Kind, statement string) string {
	views, parent := "view_count", "''"
	if kind == model.Comment {
		views, parent = "0", "coalesce(board_id, '')"
	}
	statement = strings.ReplaceAll(statement, "{kind}", string(kind))
	statement = strings.ReplaceAll(statement, "{views}", views)
	return strings.ReplaceAll(statement, "{parent}", parent)
}
