package repository

import (
	"context"
	"fmt"
	"time"
)

// Order is how a list of targets is sorted.
type Order string

// The orders. Counts go highest first, and ties by id.
const (
	ByID    Order = "id"
	ByLikes Order = "likes"
	ByViews Order = "views"
)

// Rank is the number that o sorts state by.
func (o Order) Rank(state State) int64 {
	switch o {
	case ByLikes:
		return state.Likes
	case ByViews:
		return state.Views
	default:
		return 0
	}
}

// Position is the last item of the page before. Each list sorts by some of
// these fields. The zero value is the start of every list.
type Position struct {
	Rank int64     `json:"r,omitzero"`
	At   time.Time `json:"t,omitzero"`
	Kind Kind      `json:"k,omitzero"`
	ID   string    `json:"i"`
}

// time is At, or for the start a time after every like.
func (p Position) time() any {
	if p.ID == "" {
		return "infinity"
	}
	return p.At
}

// Targets lists boards, or the comments of one board. An index on a count
// would slow every like, so a list by count scans its targets for the top ones.
func (p *Postgres) Targets(ctx context.Context, kind Kind, board string, order Order, after Position, limit int) ([]State, error) {
	args := []any{after.ID, limit}
	where, sort := "id > $1", "id"
	if column := map[Order]string{ByLikes: "like_count", ByViews: "view_count"}[order]; column != "" {
		args = append(args, after.Rank)
		where = fmt.Sprintf("($1 = '' OR %[1]s < $3 OR (%[1]s = $3 AND id > $1))", column)
		sort = column + " DESC, id"
	}
	if kind == Comment {
		args = append(args, board)
		where += fmt.Sprintf(" AND board_id = $%d", len(args))
	}
	return selectAll[State](ctx, p.reads, kind.sql(`
		SELECT id, like_count AS likes, {views} AS views, {parent} AS parent
		FROM likelock.{kind}s WHERE `+where+` ORDER BY `+sort+` LIMIT $2`), args...)
}

// LikeRow is one member's like of one target.
type LikeRow struct {
	Kind   Kind      `db:"kind"`
	ID     string    `db:"id"`
	Member string    `db:"member_id"`
	At     time.Time `db:"liked_at"`
}

// Likes lists the members who like a target, newest first.
func (p *Postgres) Likes(ctx context.Context, target Target, after Position, limit int) ([]LikeRow, error) {
	return selectAll[LikeRow](ctx, p.reads, target.Kind.sql(`
		SELECT member_id, liked_at FROM likelock.{kind}_likes
		WHERE {kind}_id = $1 AND (liked_at, member_id) < ($2::timestamptz, $3)
		ORDER BY liked_at DESC, member_id DESC LIMIT $4`), target.ID, after.time(), after.ID, limit)
}

// SomeLikes lists up to limit likes of each of ids, by id.
func (p *Postgres) SomeLikes(ctx context.Context, kind Kind, ids []string, limit int) (map[string][]LikeRow, error) {
	rows, err := selectAll[LikeRow](ctx, p.reads, kind.sql(`
		SELECT asked.id, member_id FROM unnest($1::text[]) AS asked(id), LATERAL (
			SELECT member_id FROM likelock.{kind}_likes WHERE {kind}_id = asked.id ORDER BY liked_at LIMIT $2) AS likes`), ids, limit)
	likes := map[string][]LikeRow{}
	for _, row := range rows {
		likes[row.ID] = append(likes[row.ID], row)
	}
	return likes, err
}

// MemberLikes lists the targets of the given kinds that a member likes, newest first.
func (p *Postgres) MemberLikes(ctx context.Context, member string, kinds []Kind, after Position, limit int) ([]LikeRow, error) {
	wanted := make([]int64, len(kinds))
	for i, kind := range kinds {
		wanted[i] = int64(kind)
	}
	return selectAll[LikeRow](ctx, p.reads, `
		SELECT kind, id, liked_at FROM (
			SELECT 0 AS kind, board_id AS id, liked_at FROM likelock.board_likes WHERE member_id = $1
			UNION ALL
			SELECT 1, comment_id, liked_at FROM likelock.comment_likes WHERE member_id = $1) AS likes
		WHERE kind = ANY ($2) AND (liked_at, kind, id) < ($3::timestamptz, $4, $5)
		ORDER BY liked_at DESC, kind DESC, id DESC LIMIT $6`,
		member, wanted, after.time(), int64(after.Kind), after.ID, limit)
}

// LikedIDs lists the targets that a member likes, by id.
func (p *Postgres) LikedIDs(ctx context.Context, kind Kind, member, after string, limit int) ([]string, error) {
	return selectAll[string](ctx, p.reads, kind.sql(`
		SELECT {kind}_id FROM likelock.{kind}_likes
		WHERE member_id = $1 AND (member_id, {kind}_id) > ($1, $2) ORDER BY {kind}_id LIMIT $3`), member, after, limit)
}
