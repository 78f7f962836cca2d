package likes

import (
	"context"
	"fmt"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

const (
	// sortLimit is the most targets of a kind that are sorted by their own counts for each page.
	sortLimit = 10_000
	// scoreLag is how far the scores may be behind, and still give a list its order.
	scoreLag = "10 seconds"
)

// goesByScores says whether a list of all of a kind's targets should take its order from the scores. An
// index on the counts themselves would slow every like. The scores have one, but are a little behind.
func (s *Store) goesByScores(ctx context.Context, kind model.Kind) (bool, error) {
	answer, err := pg.Select[bool](ctx, s.lists, fmt.Sprintf(forKind(kind, byIndex+`
		SELECT CASE WHEN kind IS NULL THEN
			(SELECT true FROM likelock.{targets} WHERE {of_kind} ORDER BY id OFFSET %d LIMIT 1) IS NOT NULL
			AND (SELECT at FROM likelock.score_queue WHERE isfinite(at) ORDER BY serial LIMIT 1) < now() - interval '%s' IS NOT TRUE
		ELSE false END FROM likelock.score_rebuild`), sortLimit, scoreLag))
	return len(answer) > 0 && answer[0], err
}

// byScores reads a page of a kind's targets in the order of their scores for name, which is a
// reaction or "views". columns is what to read of each target, besides id and rank. ok is false
// if the caller must sort the targets themselves.
//
// The page is the rest of the targets that have after's rank, then those with a lower one, and then
// those with no score. Each part is read in the order of an index, and only if the page is not yet full.
func byScores[T any](ctx context.Context, s *Store, kind model.Kind, name, columns string, after model.Position, limit int) (page []T, ok bool, err error) {
	if ok, err = s.goesByScores(ctx, kind); !ok {
		return nil, false, err
	}
	id := pq.QuoteLiteral(after.ID)
	scores := forKind(kind, `FROM likelock.scores WHERE kind = {'kind'} AND total > 0 AND name = `) + pq.QuoteLiteral(name)
	targets := forKind(kind, `FROM likelock.{targets} AS target WHERE {of_kind}`)
	row := forKind(kind, `SELECT id`+columns)
	scored := func(condition string) string {
		return fmt.Sprintf(`(
			SELECT own.*, total AS rank FROM (SELECT id, total %s AND %s ORDER BY total DESC, id OFFSET 0) AS scored,
				LATERAL (%s %s AND target.id = scored.id LIMIT 1) AS own
			LIMIT %d) UNION ALL `, scores, condition, row, targets, limit)
	}
	var parts string
	switch {
	case after.ID == "":
		parts = scored("true")
	case after.Rank > 0:
		// Given plain equality, the planner may take the primary key, and pass over the targets of every other rank.
		parts = scored(fmt.Sprintf("total BETWEEN %[1]d AND %[1]d AND id > %[2]s", after.Rank, id)) + scored(fmt.Sprintf("total < %d", after.Rank))
		id = "''"
	}
	// The last part passes over the targets that have a score, which a merge does fastest.
	page, err = pg.Select[T](ctx, s.lists, byIndex+fmt.Sprintf(`
		SET LOCAL enable_nestloop = off; SET LOCAL enable_hashjoin = off; SET LOCAL max_parallel_workers_per_gather = 0;
		SELECT * FROM (%[1]s (%[2]s, 0 AS rank %[3]s AND id > %[5]s AND NOT EXISTS (SELECT %[4]s AND id > %[5]s AND id = target.id) ORDER BY id LIMIT %[6]d)
		) AS parts LIMIT %[6]d`, parts, row, targets, scores, id, limit))
	return page, true, err
}
