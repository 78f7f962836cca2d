package likes

import (
	"context"
	"strings"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// TargetFilter picks targets by their labels. An empty field picks all.
type TargetFilter struct {
	Owner, Tag string
}

// SortedIDs lists targets of any kind, as their places in the list. order is
// ByID, ByViews or the name of a reaction. A list by count scans its targets.
func (s *Store) SortedIDs(ctx context.Context, kind model.Kind, filter TargetFilter, order model.Order, after model.Position, limit int) ([]model.Position, error) {
	rank, where, sort := "0::bigint", "id > $1 AND rank = $3", "id"
	if order != model.ByID {
		rank = "coalesce((counts ->> " + pq.QuoteLiteral(string(order)) + ")::bigint, 0)"
		if order == model.ByViews {
			rank = "view_count"
		} else if kind.IsLike(string(order)) {
			rank = "like_count"
		}
		where, sort = "($1 = '' OR rank < $3 OR (rank = $3 AND id > $1))", "rank DESC, id"
	}
	return pg.Select[model.Position](ctx, s.db.Lists, forKind(kind, `
		SELECT id, rank FROM (SELECT id, `+rank+` AS rank FROM likelock.{targets} WHERE {of_kind}) AS targets
		WHERE `+where+filter.condition()+` ORDER BY `+sort+` LIMIT $2`), filter.args(after.ID, limit, after.Rank)...)
}

// condition uses $4 and $5, unless the filter is empty.
func (f TargetFilter) condition() string {
	if f == (TargetFilter{}) {
		return ""
	}
	return ` AND id IN (SELECT id FROM likelock.target_labels
		WHERE kind = {'kind'} AND ($4 = '' OR owner = $4) AND ($5 = '' OR tags @> ARRAY[$5::text]))`
}

func (f TargetFilter) args(first ...any) []any {
	if f == (TargetFilter{}) {
		return first
	}
	return append(first, f.Owner, f.Tag)
}

// reactionRows is a query for the member_id and liked_at of one reaction of the target whose id is the expression id.
func reactionRows(kind model.Kind, reaction, id string) string {
	if kind.IsLike(reaction) {
		return forKind(kind, `SELECT member_id, liked_at FROM likelock.{kind}_likes WHERE {kind}_id = `+id)
	}
	return forKind(kind, `SELECT member_id, reacted_at AS liked_at FROM likelock.other_reactions
		WHERE kind = {'kind'} AND target_id = `+id+` AND reaction = `+pq.QuoteLiteral(reaction)+` AND reaction <> ''`)
}

// Reactions lists the members who gave a target one reaction, newest first.
func (s *Store) Reactions(ctx context.Context, target model.Target, reaction string, after model.Position, limit int) ([]model.LikeRow, error) {
	return selectReactions(ctx, s.db.Lists, target, reaction, after, limit)
}

// LikesToLoad is Reactions for a load into Redis. Writes wait for that, so it does not queue behind callers' lists.
func (s *Store) LikesToLoad(ctx context.Context, target model.Target, after model.Position, limit int) ([]model.LikeRow, error) {
	return selectReactions(ctx, s.db.Reads, target, model.LikeName, after, limit)
}

func selectReactions(ctx context.Context, pool *pg.Pool, target model.Target, reaction string, after model.Position, limit int) ([]model.LikeRow, error) {
	return pg.Select[model.LikeRow](ctx, pool, `
		SELECT * FROM (`+reactionRows(target.Kind, reaction, "$1")+`) AS reactions WHERE (liked_at, member_id) < ($2::timestamptz, $3)
		ORDER BY liked_at DESC, member_id DESC LIMIT $4`, target.ID, timeOf(after), after.ID, limit)
}

// Recent lists, for each of ids, the newest of its reactions that have one of
// these names, up to limit of them. It is sorted by id, and then newest first.
func (s *Store) Recent(ctx context.Context, kind model.Kind, ids, names []string, limit int) ([]model.LikeRow, error) {
	if len(names) == 0 {
		return nil, nil
	}
	newest := make([]string, len(names))
	for i, name := range names {
		newest[i] = `(SELECT ` + pq.QuoteLiteral(name) + ` AS reaction, * FROM (` + reactionRows(kind, name, "asked.id") + `) AS reactions
			ORDER BY liked_at DESC, member_id DESC LIMIT $2)`
	}
	return pg.Select[model.LikeRow](ctx, s.db.Reads, `
		SELECT asked.id, recent.* FROM unnest($1::text[]) AS asked(id), LATERAL (
			SELECT * FROM (`+strings.Join(newest, " UNION ALL ")+`) AS newest ORDER BY liked_at DESC, member_id DESC, reaction LIMIT $2) AS recent
		ORDER BY asked.id, liked_at DESC, member_id DESC, reaction`, ids, limit)
}

// ReactionFilter picks some of a member's reactions. An empty field picks all.
type ReactionFilter struct {
	Kind     model.Kind
	Reaction string
	// WithHidden includes those to hidden targets.
	WithHidden bool
}

// SortKey orders a member's reactions that have the same time.
func SortKey(row model.LikeRow) string { return string(row.Kind) + " " + row.Reaction + " " + row.ID }

// MemberReactions lists a member's reactions to targets of any kind, newest first. after.ID is a SortKey.
func (s *Store) MemberReactions(ctx context.Context, member string, filter ReactionFilter, after model.Position, limit int) ([]model.LikeRow, error) {
	// OFFSET 0 sorts first, so that only the targets of about one page are looked up.
	return pg.Select[model.LikeRow](ctx, s.db.Lists, `
		SELECT kind, id, reaction, liked_at FROM (
			SELECT kind, target_id AS id, reaction, reacted_at AS liked_at, key
			FROM (
				SELECT kind, target_id, reaction, reacted_at FROM likelock.other_reactions WHERE member_id = $1
				UNION ALL
				SELECT 'board', board_id, 'like', liked_at FROM likelock.board_likes WHERE member_id = $1
				UNION ALL
				SELECT 'comment', comment_id, 'like', liked_at FROM likelock.comment_likes WHERE member_id = $1
			) AS reactions, concat_ws(' ', kind, reaction, target_id) AS key
			WHERE $2 IN ('', kind) AND $3 IN ('', reaction) AND (reacted_at, key COLLATE "C") < ($4::timestamptz, $5)
			ORDER BY reacted_at DESC, key COLLATE "C" DESC OFFSET 0) AS mine
		WHERE $7 OR `+notHidden+` LIMIT $6`,
		member, string(filter.Kind), filter.Reaction, timeOf(after), after.ID, limit, filter.WithHidden)
}

// notHidden is a condition on the kind and id of a row of mine. Like the rest of
// this package it uses none of the views, which an operator who swaps a table may drop.
const notHidden = `CASE mine.kind
	WHEN 'board' THEN (SELECT state FROM likelock.boards WHERE id = mine.id)
	WHEN 'comment' THEN (SELECT state FROM likelock.comments WHERE id = mine.id)
	ELSE (SELECT state FROM likelock.other_targets WHERE kind = mine.kind AND id = mine.id) END IS DISTINCT FROM 'hidden'`

// OtherReactions lists up to limit of a member's other reactions, by kind and id, starting with the target from.
func (s *Store) OtherReactions(ctx context.Context, member string, from model.Target, limit int) ([]model.LikeRow, error) {
	return pg.Select[model.LikeRow](ctx, s.db.Reads, `
		SELECT kind, target_id AS id, reaction FROM likelock.other_reactions
		WHERE member_id = $1 AND (member_id, kind, target_id) >= ($1, $2, $3) ORDER BY kind, target_id, reaction LIMIT $4`,
		member, string(from.Kind), from.ID, limit)
}
