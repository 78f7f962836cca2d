package likes

import (
	"context"
	"strings"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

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
	return selectReactions(ctx, s.lists, target, reaction, after, limit)
}

// LikesToLoad is Reactions for a load into Redis. Writes wait for that, so it does not queue behind callers' lists.
func (s *Store) LikesToLoad(ctx context.Context, target model.Target, after model.Position, limit int) ([]model.LikeRow, error) {
	return selectReactions(ctx, s.db.Reads, target, model.LikeName, after, limit)
}

func selectReactions(ctx context.Context, pool pg.Querier, target model.Target, reaction string, after model.Position, limit int) ([]model.LikeRow, error) {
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
