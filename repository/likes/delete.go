package likes

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// These queries give the stored reactions of the target asked.id. Their order leaves the planner only the index by
// target. Where one post has most of the likes, it expects that many of any, and might read all of another index.
const (
	storedLikes  = `SELECT '' AS reaction, ctid FROM likelock.{kind}_likes WHERE {kind}_id = asked.id ORDER BY liked_at`
	storedOthers = `SELECT reaction, ctid FROM likelock.other_reactions
		WHERE kind = {'kind'} AND target_id = asked.id AND reaction <> '' ORDER BY reaction, reacted_at`
)

// UseIndexes keeps the rest of the transaction from scanning a table, and from sorting where an index has the order.
func (tx *Tx) UseIndexes(ctx context.Context) error {
	_, err := tx.conn.ExecContext(ctx, pg.ByIndex)
	return err
}

// CloseBoard keeps any more comments from joining a locked board, and locks
// and returns up to limit of those that it has, by id, after the given one.
func (tx *Tx) CloseBoard(ctx context.Context, id, after string, limit int) ([]string, error) {
	if _, err := tx.conn.ExecContext(ctx, `SELECT FROM likelock.boards WHERE id = $1 FOR UPDATE`, id); err != nil {
		return nil, err
	}
	// Ordering by the board too rules out the primary key, which would pass over the comments of other boards.
	var comments []string
	err := tx.conn.SelectContext(ctx, &comments, `
		SELECT id FROM likelock.comments WHERE (board_id, id) > ($1, $2) AND board_id <= $1
		ORDER BY board_id, id LIMIT $3 FOR UPDATE`, id, after, limit)
	return comments, err
}

// Remainder is the reactions of one name on one target that Shrink has yet to remove.
type Remainder struct {
	Target model.Target
	// other names a reaction in other_reactions, and is empty for the likes of a board or comment.
	other string
	// at and member are the last that Shrink has removed. It goes on from there,
	// so that no step passes over the dead rows of all the steps before.
	at     time.Time
	member string
}

// Measure counts the stored reactions of ids, in that order, and stops when they are more than limit.
// fit is how many of ids come before that. If they are not all, over is part of the next one's reactions.
func (tx *Tx) Measure(ctx context.Context, kind model.Kind, ids []string, limit int) (fit, reactions int, over *Remainder, err error) {
	stored := "(" + storedOthers + ")"
	if kind.BuiltIn() {
		stored += " UNION ALL (" + storedLikes + ")"
	}
	var other string
	// A lateral join can only be a nested loop, which follows the order of ids and stops at the limit.
	err = tx.conn.QueryRowContext(ctx, forKind(kind, `
		WITH met AS (
			SELECT n, reaction FROM unnest($1::text[]) WITH ORDINALITY AS asked(id, n), LATERAL (`+stored+`) AS stored LIMIT $2)
		SELECT count(*), coalesce(max(n) - 1, 0), coalesce((SELECT min(reaction) FROM met WHERE n = (SELECT max(n) FROM met)), '') FROM met`),
		ids, limit+1).Scan(&reactions, &fit, &other)
	if err != nil || reactions <= limit {
		return len(ids), reactions, nil, err
	}
	return fit, reactions, &Remainder{Target: model.Target{Kind: kind, ID: ids[fit]}, other: other}, nil
}

// Shrink removes the oldest limit reactions of a remainder whose target is locked, lowers
// the count, and records each. It returns what is left, or nil if nothing is.
func (tx *Tx) Shrink(ctx context.Context, remainder Remainder, limit int) (*Remainder, error) {
	name, table, at, condition := "'like'", "{kind}_likes", "liked_at", "{kind}_id = $1"
	lower := `like_count = like_count - (SELECT count(*) FROM changed)`
	if remainder.other != "" {
		name, table, at = pq.QuoteLiteral(remainder.other), "other_reactions", "reacted_at"
		condition = `kind = {'kind'} AND target_id = $1 AND reaction <> '' AND reaction = ` + name
		lower = fmt.Sprintf(`counts = counts || jsonb_build_object(%[1]s, coalesce((counts ->> %[1]s)::bigint, 0) - (SELECT count(*) FROM changed))`, name)
	}
	var from any = remainder.at
	if remainder.member == "" {
		from = "-infinity"
	}
	var (
		removed int
		lastAt  sql.NullTime
		last    sql.NullString
	)
	// A ctid is unique only within a partition. IS TRUE keeps the planner from finding the rows by another condition.
	err := tx.conn.QueryRowContext(ctx, forKind(remainder.Target.Kind, fmt.Sprintf(`
		WITH picked AS (
			SELECT tableoid AS part, ctid AS place, %[3]s AS liked_at, member_id FROM likelock.%[2]s
			WHERE %[4]s AND (%[3]s, member_id) > ($2::timestamptz, $3) ORDER BY %[3]s, member_id LIMIT $4
		), changed AS (
			DELETE FROM likelock.%[2]s
			WHERE ctid = ANY (ARRAY(SELECT place FROM picked)) AND ((tableoid, ctid) IN (SELECT part, place FROM picked)) IS TRUE
			RETURNING $1::text AS id, %[1]s AS name, member_id AS member, -1 AS delta, %[3]s AS at
		), counted AS (
			UPDATE likelock.{targets} SET %[5]s WHERE {of_kind} AND id = $1)
		SELECT n, liked_at, member_id FROM (%[6]s) AS recorded(n) LEFT JOIN (SELECT * FROM picked OFFSET $4 - 1) AS last ON true`,
		name, table, at, condition, lower, record(model.ByDelete))), remainder.Target.ID, from, remainder.member, limit).Scan(&removed, &lastAt, &last)
	if err != nil || removed < limit {
		return nil, err
	}
	remainder.at, remainder.member = lastAt.Time, last.String
	return &remainder, nil
}

// Delete removes those of the locked targets that exist, with their reactions and labels, and records that.
// The transaction should have called UseIndexes.
func (tx *Tx) Delete(ctx context.Context, kind model.Kind, ids []string) error {
	if _, err := tx.conn.ExecContext(ctx, forKind(kind, `
		SELECT likelock.record_changes({'kind'}, $2, array_agg(id), NULL, NULL, NULL, NULL, NULL)
		FROM likelock.{targets} WHERE {of_kind} AND id = ANY ($1) HAVING count(*) > 0`), ids, string(model.ByDelete)); err != nil {
		return err
	}
	// The rows are found as in Shrink. In another partition, the same ctid may be a reaction of another target.
	remove := func(table, stored, condition string) string {
		return `DELETE FROM likelock.` + table + ` WHERE (` + condition + `) IS TRUE
			AND ctid = ANY (ARRAY(SELECT stored.ctid FROM unnest($1::text[]) AS asked(id), LATERAL (` + stored + `) AS stored))`
	}
	likes := ""
	if kind.BuiltIn() {
		likes = `likes AS (` + remove("{kind}_likes", storedLikes, "{kind}_id = ANY ($1)") + `),`
	}
	_, err := tx.conn.ExecContext(ctx, forKind(kind, `
		WITH `+likes+`
			others AS (`+remove("other_reactions", storedOthers, "kind = {'kind'} AND target_id = ANY ($1)")+`),
			labels AS (DELETE FROM likelock.target_labels WHERE kind = {'kind'} AND id = ANY ($1))
		DELETE FROM likelock.{targets} WHERE {of_kind} AND id = ANY ($1)`), ids)
	return err
}

// DeletedVersions gives the last version of each recorded delete of target. migrations/0005_deletions.sql explains that record.
func (tx *Tx) DeletedVersions(ctx context.Context, target model.Target) (versions []int64, err error) {
	err = tx.conn.SelectContext(ctx, &versions, `
		SELECT version FROM likelock.deletions WHERE kind = $1 AND id = $2`, string(target.Kind), target.ID)
	return versions, err
}
