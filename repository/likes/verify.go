package likes

import (
	"context"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Tallies counts the likes of the next targets by id. It locks nothing. One
// statement sees a count and its likes at one moment, whatever is being written.
func (s *Store) Tallies(ctx context.Context, kind model.Kind, after string, limit int) ([]model.Tally, error) {
	var tallies []model.Tally
	err := s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		if _, err := tx.conn.ExecContext(ctx, pg.ByIndex); err != nil {
			return err
		}
		// The walk steps to the next id in either table, so it also meets likes whose target is gone.
		tallies = nil
		return tx.conn.SelectContext(ctx, &tallies, forKind(kind, `
			WITH RECURSIVE walk(id, n) AS (
				SELECT $1::text COLLATE "C", 0
				UNION ALL
				SELECT least(
					(SELECT min(id) FROM likelock.{kind}s WHERE id > walk.id),
					(SELECT min({kind}_id) FROM likelock.{kind}_likes WHERE {kind}_id > walk.id)), n + 1
				FROM walk WHERE id IS NOT NULL AND n < $2)
			SELECT walk.id, coalesce(target.like_count, 0) AS like_count, target.like_count IS NULL AS missing,
				(SELECT count(*) FROM likelock.{kind}_likes WHERE {kind}_id = walk.id) AS likes
			FROM walk LEFT JOIN LATERAL (
				SELECT like_count FROM likelock.{kind}s WHERE id = walk.id LIMIT 1) AS target ON true
			WHERE n > 0 AND walk.id IS NOT NULL ORDER BY n`), after, limit)
	})
	for i := range tallies {
		tallies[i].Kind = kind
	}
	return tallies, err
}

// Recount sets the counts of locked targets to the number of their likes.
func (tx *Tx) Recount(ctx context.Context, kind model.Kind, ids []string) error {
	if _, err := tx.conn.ExecContext(ctx, pg.ByIndex); err != nil {
		return err
	}
	_, err := tx.conn.ExecContext(ctx, forKind(kind, `
		UPDATE likelock.{kind}s AS target
		SET like_count = (SELECT count(*) FROM likelock.{kind}_likes WHERE {kind}_id = target.id)
		WHERE id = ANY ($1)`), ids)
	return err
}
