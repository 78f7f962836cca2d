package likes

import (
	"context"
	"strings"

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
		WITH changed AS (`+insert+`DO NOTHING RETURNING {kind}_id AS id, 'like' AS name, member_id AS member, 1 AS delta, liked_at AS at
		), counted AS (
			INSERT INTO likelock.{kind}s AS stored (id, like_count) SELECT id, count(*) FROM changed GROUP BY id
			ON CONFLICT (id) DO UPDATE SET like_count = stored.like_count + excluded.like_count
		)`+record(model.ByImport)), likes.IDs, likes.Members, likes.Micros)
	if err != nil || added == int64(len(likes.IDs)) {
		return added, err
	}
	// This is a second statement because a partitioned table cannot say which rows of an upsert are new.
	// The subquery sees the like as it was before the statement.
	_, err = tx.conn.ExecContext(ctx, forKind(kind, `
		WITH moved AS (`+insert+`DO UPDATE SET liked_at = excluded.liked_at WHERE excluded.liked_at < stored.liked_at
			RETURNING {kind}_id AS id, 'like' AS name, member_id AS member, liked_at AS at, (
				SELECT liked_at FROM likelock.{kind}_likes
				WHERE (member_id, {kind}_id) >= (stored.member_id, stored.{kind}_id) AND member_id <= stored.member_id
				ORDER BY member_id, {kind}_id LIMIT 1) AS was
		)`+recordMoves()), likes.IDs, likes.Members, likes.Micros)
	return added, err
}

// RaiseViews raises the view counts of locked targets, and returns how many were lower.
func (tx *Tx) RaiseViews(ctx context.Context, kind model.Kind, ids []string, views []int64) (raised int64, err error) {
	// The subquery sees the count as it was before the statement.
	err = tx.conn.GetContext(ctx, &raised, forKind(kind, `
		WITH raised AS (
			INSERT INTO likelock.{targets} AS stored ({key}, view_count) SELECT {key_of} unnest($1::text[]), unnest($2::bigint[])
			ON CONFLICT ({key}) DO UPDATE SET view_count = excluded.view_count WHERE excluded.view_count > stored.view_count
			RETURNING id, view_count - (SELECT view_count FROM likelock.{targets} WHERE {of_kind} AND id = stored.id) AS more)
		SELECT count(*) FROM raised
		HAVING CASE WHEN count(*) = 0 THEN true ELSE likelock.record_views({'kind'}, array_agg(id), array_agg(more), '-infinity') IS NOT NULL END`), ids, views)
	return raised, err
}

// Label sets the owners and tags of locked targets, and returns how many changed.
// Each of tags is a sorted list between tabs. What is empty stays as it is stored.
func (tx *Tx) Label(ctx context.Context, kind model.Kind, ids, owners, tags []string) (int64, error) {
	const merged = `(coalesce(excluded.owner, stored.owner), coalesce(nullif(excluded.tags, '{}'), stored.tags))`
	return pg.Exec(ctx, tx.conn, `
		INSERT INTO likelock.target_labels AS stored (kind, id, owner, tags)
		SELECT $1::text, id, nullif(owner, ''), string_to_array(tags, E'\t')
		FROM unnest($2::text[], $3::text[], $4::text[]) AS asked(id, owner, tags) WHERE owner <> '' OR tags <> ''
		ON CONFLICT (kind, id) DO UPDATE SET (owner, tags) = `+merged+`
		WHERE (stored.owner, stored.tags) IS DISTINCT FROM `+merged, string(kind), ids, owners, tags)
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
		return 0, model.ErrBusy // A board was deleted since Create found it: the caller tries again.
	}
	return moved, err
}

// Analyze tells the planner what the tables of kinds hold, with those of other
// reactions and labels if others is set. Until autovacuum does so, it would plan
// for the tables as they were before an import.
func (s *Store) Analyze(ctx context.Context, kinds []model.Kind) error {
	tables := []string{"likelock.other_targets", "likelock.other_reactions", "likelock.target_labels"}
	for _, kind := range kinds {
		if kind.BuiltIn() {
			tables = append(tables, forKind(kind, `likelock.{kind}s, likelock.{kind}_likes`))
		}
	}
	return s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		_, err := tx.conn.ExecContext(ctx, `ANALYZE (SKIP_LOCKED) `+strings.Join(tables, ", "))
		return err
	})
}
