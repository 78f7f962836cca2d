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
	"fmt"
	"strings"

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

// Ping checks that PostgreSQL answers, takes writes, and is still in this process's mode.
func (s *Store) Ping(ctx context.Context) error {
	standby, err := pg.Select[bool](ctx, s.db.Reads, `SELECT pg_is_in_recovery() WHERE likelock.check_epoch($1)`, s.epoch)
	if err == nil && standby[0] {
		return fmt.Errorf("%w: PostgreSQL is a standby", model.ErrUnavailable)
	}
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
