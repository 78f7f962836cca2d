package likes

import (
	"context"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// NewLikes is a list of likes, column by column. It names no like twice.
type NewLikes struct {
	IDs, Members []string
	// Micros are the times, in microseconds since 1970.
	Micros []int64
}

// AddLikes adds likes to locked targets, and returns how many were new. One
// that is there already keeps the earlier of its two times.
func (tx *Tx) AddLikes(ctx context.Context, kind model.Kind, likes NewLikes) (int64, error) {
	// ON CONFLICT always goes by the primary key, where a join would leave the planner a choice.
	const insert = `
		INSERT INTO likelock.{kind}_likes AS stored ({kind}_id, member_id, liked_at)
		SELECT unnest($1::text[]), unnest($2::text[]), timestamptz 'epoch' + unnest($3::bigint[]) * interval '1 microsecond'
		ON CONFLICT (member_id, {kind}_id) `
	var added int64
	err := tx.conn.GetContext(ctx, &added, forKind(kind, `
		WITH written AS (`+insert+`DO NOTHING RETURNING {kind}_id AS id
		), added AS (
			SELECT id, count(*) AS likes FROM written GROUP BY id
		), counted AS (
			INSERT INTO likelock.{kind}s AS stored (id, like_count) SELECT id, likes FROM added
			ON CONFLICT (id) DO UPDATE SET like_count = stored.like_count + excluded.like_count
		)
		SELECT coalesce(sum(likes), 0) FROM added`), likes.IDs, likes.Members, likes.Micros)
	if err != nil || added == int64(len(likes.IDs)) {
		return added, err
	}
	// This is a second statement because a partitioned table cannot say which rows of an upsert are new.
	_, err = tx.conn.ExecContext(ctx, forKind(kind, insert+`
		DO UPDATE SET liked_at = excluded.liked_at WHERE excluded.liked_at < stored.liked_at`), likes.IDs, likes.Members, likes.Micros)
	return added, err
}

// RaiseViews raises the view counts of locked boards, and returns how many were lower.
func (tx *Tx) RaiseViews(ctx context.Context, ids []string, views []int64) (int64, error) {
	return pg.Exec(ctx, tx.conn, `
		INSERT INTO likelock.boards AS stored (id, view_count) SELECT unnest($1::text[]), unnest($2::bigint[])
		ON CONFLICT (id) DO UPDATE SET view_count = excluded.view_count
		WHERE excluded.view_count > stored.view_count`, ids, views)
}

// MoveComments puts locked comments on boards, which it creates if need be,
// and returns how many were elsewhere.
func (tx *Tx) MoveComments(ctx context.Context, ids, boards []string) (int64, error) {
	if _, err := tx.Create(ctx, model.Board, boards); err != nil {
		return 0, err
	}
	moved, err := pg.Exec(ctx, tx.conn, `
		INSERT INTO likelock.comments AS stored (id, board_id) SELECT unnest($1::text[]), unnest($2::text[])
		ON CONFLICT (id) DO UPDATE SET board_id = excluded.board_id
		WHERE excluded.board_id IS DISTINCT FROM stored.board_id`, ids, boards)
	if refusal := pq.As(err); refusal != nil && refusal.Code == "23503" { // foreign_key_violation
		return 0, model.ErrBusy // A board was deleted since Create found it: go round again.
	}
	return moved, err
}

// Analyze tells the planner what the tables of a kind now hold. Until autovacuum
// does so, it would plan for the tables as they were before an import.
func (s *Store) Analyze(ctx context.Context, kind model.Kind) error {
	return s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		_, err := tx.conn.ExecContext(ctx, forKind(kind, `ANALYZE (SKIP_LOCKED) likelock.{kind}s, likelock.{kind}_likes`))
		return err
	})
}
