package likes

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// byIndex goes before a query that has no parameters, and leaves the planner no choice but
// to read an index in order. It takes each member for an average one, and would
// otherwise sort all that a very active one has.
const byIndex = pg.ByIndex + ";"

// ReactionFilter picks some of a member's reactions. An empty field picks all.
type ReactionFilter struct {
	Kinds    []model.Kind
	Reaction string
	// WithHidden includes those to hidden targets.
	WithHidden bool
}

// condition is on k, a row of kind_reactions.
func (f ReactionFilter) condition() string {
	condition := pq.QuoteLiteral(f.Reaction) + " IN ('', k.name)"
	if len(f.Kinds) == 0 {
		return condition
	}
	names := make([]string, len(f.Kinds))
	for i, kind := range f.Kinds {
		names[i] = pq.QuoteLiteral(string(kind))
	}
	return condition + " AND k.kind IN (" + strings.Join(names, ",") + ")"
}

// MemberReactions lists a member's reactions, by time, kind, reaction and id, all falling.
// It starts after the given row, or with the newest if that has no time and no id.
//
// It reads up to a page of each reaction of each kind, from the indexes of package
// repository/indexes, and merges those. Until the indexes are built, it sorts all of the member's.
func (s *Store) MemberReactions(ctx context.Context, member string, filter ReactionFilter, after model.LikeRow, limit int) ([]model.LikeRow, error) {
	at := "timestamptz 'infinity'"
	if after.ID != "" || !after.At.IsZero() {
		at = "timestamptz '" + after.At.UTC().Format(time.RFC3339Nano) + "'"
	}
	// Among the rows with after's time, those of a lower kind or reaction are all still to be listed, and those of a higher one have been.
	bound := fmt.Sprintf(`(CASE WHEN (k.kind, k.name) < (%[1]s, %[2]s) THEN %[3]s + interval '1 microsecond' ELSE %[3]s END,
		CASE WHEN (k.kind, k.name) = (%[1]s, %[2]s) THEN %[4]s ELSE '' END)`,
		pq.QuoteLiteral(string(after.Kind)), pq.QuoteLiteral(after.Reaction), at, pq.QuoteLiteral(after.ID))

	// The comparison with -infinity is the condition of the index. OFFSET 0 puts the
	// order first, so that only the targets of about one page are looked up.
	newest := func(table, id, at, match string) string {
		return fmt.Sprintf(`
			SELECT k.kind, k.name AS reaction, mine.* FROM likelock.kind_reactions AS k, LATERAL (
				SELECT * FROM (
					SELECT %[2]s AS id, %[3]s AS liked_at FROM likelock.%[1]s AS r
					WHERE member_id = %[5]s AND %[4]s AND %[3]s > '-infinity' AND (%[3]s, %[2]s) < %[6]s
					ORDER BY %[3]s DESC, %[2]s DESC OFFSET 0) AS mine
				WHERE %[7]t OR `+notHidden+` LIMIT %[8]d) AS mine
			WHERE %[9]s`, table, id, at, match, pq.QuoteLiteral(member), bound, filter.WithHidden, limit, filter.condition())
	}
	parts := []string{newest("other_reactions", "target_id", "reacted_at", "r.kind = k.kind AND r.reaction = k.name")}
	for _, kind := range model.BuiltInKinds() {
		parts = append(parts, newest(string(kind)+"_likes", string(kind)+"_id", "liked_at", forKind(kind, "k.kind = {'kind'} AND k.name = 'like'")))
	}
	return pg.Select[model.LikeRow](ctx, s.lists, fmt.Sprintf(`%s %s
		ORDER BY liked_at DESC, kind DESC, reaction DESC, id DESC LIMIT %d`, byIndex, strings.Join(parts, " UNION ALL "), limit))
}

// notHidden is a condition on the target k.kind and mine.id. Like the rest of this
// package it uses none of the views, which an operator who swaps a table may drop.
const notHidden = `CASE k.kind
	WHEN 'board' THEN (SELECT state FROM likelock.boards WHERE id = mine.id)
	WHEN 'comment' THEN (SELECT state FROM likelock.comments WHERE id = mine.id)
	ELSE (SELECT state FROM likelock.other_targets WHERE kind = k.kind AND id = mine.id) END IS DISTINCT FROM 'hidden'`

// OtherReactions lists up to limit of a member's other reactions, by kind and id, starting with the target from.
func (s *Store) OtherReactions(ctx context.Context, member string, from model.Target, limit int) ([]model.LikeRow, error) {
	return pg.Select[model.LikeRow](ctx, s.db.Reads, fmt.Sprintf(byIndex+`
		SELECT kind, target_id AS id, reaction FROM likelock.other_reactions
		WHERE member_id = %s AND (kind, target_id) >= (%s, %s) ORDER BY kind, target_id, reaction LIMIT %d`,
		pq.QuoteLiteral(member), pq.QuoteLiteral(string(from.Kind)), pq.QuoteLiteral(from.ID), limit))
}

// LikedIDs lists the targets that a member likes, by id.
func (s *Store) LikedIDs(ctx context.Context, kind model.Kind, member, after string, limit int) ([]string, error) {
	// Ordering by the member too rules out the index by time, which also starts with the target's id.
	return pg.Select[string](ctx, s.db.Reads, fmt.Sprintf(forKind(kind, byIndex+`
		SELECT {kind}_id FROM likelock.{kind}_likes
		WHERE (member_id, {kind}_id) > (%[1]s, %[2]s) AND member_id <= %[1]s ORDER BY member_id, {kind}_id LIMIT %[3]d`),
		pq.QuoteLiteral(member), pq.QuoteLiteral(after), limit))
}
