package likes

import (
	"context"
	"fmt"

	"github.com/lib/pq"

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

// Listed is a target, and the number that its list is sorted by. That can be older than the target's counts.
type Listed struct {
	model.State
	Rank int64 `db:"rank"`
}

// Targets lists boards, or the comments of one board. Comments by count are sorted for each page, as a few boards are.
func (s *Store) Targets(ctx context.Context, kind model.Kind, board string, order model.Order, after model.Position, limit int) ([]Listed, error) {
	const columns = `, like_count AS likes, view_count AS views, {parent} AS parent`
	args := []any{after.ID, limit}
	rank, where, sort := "0", "id > $1", "id"
	if order != model.ByID {
		name := "views"
		if rank = "view_count"; order == model.ByLikes {
			name, rank = model.LikeName, "like_count"
		}
		if kind == model.Board {
			if page, ok, err := byScores[Listed](ctx, s, kind, name, columns, after, limit); ok || err != nil {
				return page, err
			}
		}
		args = append(args, after.Rank)
		where = fmt.Sprintf("($1 = '' OR %[1]s < $3 OR (%[1]s = $3 AND id > $1))", rank)
		sort = rank + " DESC, id"
	}
	if kind == model.Comment {
		args = append(args, board)
		where += fmt.Sprintf(" AND board_id = $%d", len(args))
	}
	return pg.Select[Listed](ctx, s.lists, forKind(kind, `
		SELECT id`+columns+`, `+rank+` AS rank FROM likelock.{kind}s WHERE `+where+` ORDER BY `+sort+` LIMIT $2`), args...)
}

// TargetFilter picks targets by their labels. An empty field picks all.
type TargetFilter struct {
	Owner, Tag string
}

// SortedIDs lists targets of any kind, as their places in the list. order is
// ByID, ByViews or the name of a reaction. A filtered list by count sorts all that the filter picks.
func (s *Store) SortedIDs(ctx context.Context, kind model.Kind, filter TargetFilter, order model.Order, after model.Position, limit int) ([]model.Position, error) {
	if order != model.ByID && filter == (TargetFilter{}) {
		if page, ok, err := byScores[model.Position](ctx, s, kind, string(order), "", after, limit); ok || err != nil {
			return page, err
		}
	}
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
	return pg.Select[model.Position](ctx, s.lists, forKind(kind, `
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
