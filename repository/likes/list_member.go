package likes

import (
	"context"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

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
	return pg.Select[model.LikeRow](ctx, s.lists, `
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

// MemberLikes lists the targets of the given kinds that a member likes, newest first.
func (s *Store) MemberLikes(ctx context.Context, member string, kinds []model.Kind, withHidden bool, after model.Position, limit int) ([]model.LikeRow, error) {
	wanted := make([]string, len(kinds))
	for i, kind := range kinds {
		wanted[i] = string(kind)
	}
	return pg.Select[model.LikeRow](ctx, s.lists, `
		SELECT kind, id, liked_at FROM (SELECT * FROM (
			SELECT 0 AS kind_index, 'board' AS kind, board_id AS id, liked_at FROM likelock.board_likes WHERE member_id = $1
			UNION ALL
			SELECT 1, 'comment', comment_id, liked_at FROM likelock.comment_likes WHERE member_id = $1) AS likes
		WHERE kind = ANY ($2) AND (liked_at, kind_index, id) < ($3::timestamptz, $4, $5)
		ORDER BY liked_at DESC, kind_index DESC, id DESC OFFSET 0) AS mine
		WHERE $7 OR `+notHidden+` LIMIT $6`,
		member, wanted, timeOf(after), int64(after.Kind), after.ID, limit, withHidden)
}

// LikedIDs lists the targets that a member likes, by id.
func (s *Store) LikedIDs(ctx context.Context, kind model.Kind, member, after string, limit int) ([]string, error) {
	return pg.Select[string](ctx, s.db.Reads, forKind(kind, `
		SELECT {kind}_id FROM likelock.{kind}_likes
		WHERE member_id = $1 AND (member_id, {kind}_id) > ($1, $2) ORDER BY {kind}_id LIMIT $3`), member, after, limit)
}
