package likes

import (
	"context"
	"fmt"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// timeOf is p.At, or for the start of a list a time after every like.
func timeOf(p model.Position) any {
	if p.ID == "" {
		return "infinity"
	}
	return p.At
}

// Targets lists boards, or the comments of one board. An index on a count
// would slow every like, so a list by count scans its targets for the top ones.
func (s *Store) Targets(ctx context.Context, kind model.Kind, board string, order model.Order, after model.Position, limit int) ([]model.State, error) {
	args := []any{after.ID, limit}
	where, sort := "id > $1", "id"
	if column := map[model.Order]string{model.ByLikes: "like_count", model.ByViews: "view_count"}[order]; column != "" {
		args = append(args, after.Rank)
		where = fmt.Sprintf("($1 = '' OR %[1]s < $3 OR (%[1]s = $3 AND id > $1))", column)
		sort = column + " DESC, id"
	}
	if kind == model.Comment {
		args = append(args, board)
		where += fmt.Sprintf(" AND board_id = $%d", len(args))
	}
	return pg.Select[model.State](ctx, s.db.Lists, forKind(kind, `
		SELECT id, like_count AS likes, view_count AS views, {parent} AS parent
		FROM likelock.{kind}s WHERE `+where+` ORDER BY `+sort+` LIMIT $2`), args...)
}

// SomeLikes lists up to limit likes of each of ids, by id.
func (s *Store) SomeLikes(ctx context.Context, kind model.Kind, ids []string, limit int) (map[string][]model.LikeRow, error) {
	rows, err := pg.Select[model.LikeRow](ctx, s.db.Reads, forKind(kind, `
		SELECT asked.id, member_id FROM unnest($1::text[]) AS asked(id), LATERAL (
			SELECT member_id FROM likelock.{kind}_likes WHERE {kind}_id = asked.id ORDER BY liked_at LIMIT $2) AS likes`), ids, limit)
	likes := map[string][]model.LikeRow{}
	for _, row := range rows {
		likes[row.ID] = append(likes[row.ID], row)
	}
	return likes, err
}

// MemberLikes lists the targets of the given kinds that a member likes, newest first.
func (s *Store) MemberLikes(ctx context.Context, member string, kinds []model.Kind, withHidden bool, after model.Position, limit int) ([]model.LikeRow, error) {
	wanted := make([]string, len(kinds))
	for i, kind := range kinds {
		wanted[i] = string(kind)
	}
	return pg.Select[model.LikeRow](ctx, s.db.Lists, `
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
