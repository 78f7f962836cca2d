package postgres

import (
	"context"
	"fmt"
	"math"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// RankingQuery says which targets to rank, and by what.
type RankingQuery struct {
	Kind model.Kind
	// Weights has what each reaction, or "views", counts for.
	Weights map[string]int64
	Window  RankingWindow
	// Tag, unless empty, is one that the targets must have.
	Tag   string
	Limit int
}

// Top gives the highest sums above 0. It looks at each target's own row, so one that is hidden or deleted is left out at once.
//
// An index has the order of each name's counts, but none has that of their sum. So Top reads the highest counts of each
// name that has a positive weight. No other target can have a higher sum than the lowest of those would make, so each
// target above that bound is in its right place. If those are too few, it reads deeper.
func (s *Rankings) Top(ctx context.Context, q RankingQuery) ([]model.Ranked, error) {
	var (
		names   pq.StringArray
		weights pq.Int64Array
		count   = q.Window.column
	)
	for name, weight := range q.Weights {
		names, weights = append(names, name), append(weights, weight)
	}
	// top takes CTEs that define candidates(id, target), and bound(count, id) with a count of 0 if there are no others.
	top := func(with string) (ranked []model.Ranked, whole bool, err error) {
		rows, err := pg.SelectByIndex[model.Ranked](ctx, s.lists, `
			WITH weights(name, weight) AS (SELECT * FROM unnest($2::text[], $3::bigint[])), `+with+`
			(SELECT '' AS id, count FROM bound) UNION ALL (
				SELECT id, count FROM (
					SELECT id, target, (
						SELECT sum(weight * (
							SELECT `+count+` FROM likelock.rankings
							WHERE kind = $1 AND id = candidates.id AND name = weights.name AND target = candidates.target
						))::bigint FROM weights) AS count
					FROM candidates ORDER BY count DESC, id OFFSET 0) AS ranked
				WHERE (SELECT ranked.count > count OR (ranked.count = count AND ranked.id <= id) FROM bound)
					AND (SELECT key = ranked.target AND state <> 'hidden' AND ($4 = '' OR $4 = ANY (tags)) FROM likelock.find($1, ranked.id))
				LIMIT $5)`, string(q.Kind), names, weights, q.Tag, q.Limit)
		if err != nil {
			return nil, false, err
		}
		return rows[1:], rows[0].Count == 0 || len(rows[1:]) == q.Limit, nil
	}

	// A common tag fills the ranking from the highest counts. If it does not, the tag is likely rare, and its targets
	// are few enough to sort. This depth makes the two cost about the same for a million targets.
	tagDepth := int(1000 * math.Sqrt(float64(q.Limit)))
	for depth := 3 * q.Limit; q.Tag == "" || depth <= tagDepth; depth *= 8 {
		// A target that ties with the bound, and was not read, has the lowest count of each name, and so a later id.
		ranked, whole, err := top(fmt.Sprintf(`
			highest AS MATERIALIZED (
				SELECT weight, own.* FROM weights, LATERAL (
					SELECT id, target, %[1]s AS count, row_number() OVER (ORDER BY %[1]s DESC, id ROWS UNBOUNDED PRECEDING) AS n
					FROM likelock.rankings WHERE kind = $1 AND name = weights.name AND %[1]s > 0 ORDER BY %[1]s DESC, id LIMIT %[2]d) AS own
				WHERE weight > 0
			), bound AS (
				SELECT coalesce(sum(weight * count), 0)::bigint AS count, max(id) AS id FROM highest WHERE n = %[2]d
			), candidates AS (SELECT DISTINCT id, target FROM highest)`, count, depth))
		if err != nil || whole {
			return ranked, err
		}
	}
	// The || keeps the planner to the index of tags.
	ranked, _, err := top(`
		bound AS (SELECT 0::bigint AS count, NULL::text AS id), candidates AS MATERIALIZED (
			SELECT id, key AS target FROM likelock.stored_targets WHERE tags @> ARRAY[$4::text] AND tags <> '{}' AND kind || '' = $1)`)
	return ranked, err
}
