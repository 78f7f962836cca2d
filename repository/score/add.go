package score

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// add runs a statement that adds to the buckets and the scores, and gives the number of its entries.
//
// with is a list of CTEs, whose parameters start at $2. It must define entries(kind, id, name,
// at, delta, left_tier). An entry is added to the bucket for its time, and to the scores. One
// that has a left_tier stands for a bucket that those CTEs have deleted from that tier, so it
// changes only the scores.
func (t *Turn) add(ctx context.Context, with string, args ...any) (entries int64, err error) {
	var lengths, columns, sums, updates []string
	for _, tier := range tiers {
		lengths = append(lengths, strconv.Itoa(int(tier.length.Seconds())))
	}
	for _, window := range Windows() {
		columns = append(columns, window.column)
		sums = append(sums, fmt.Sprintf("coalesce(sum(delta) FILTER (WHERE tier >= %d), 0)", window.tier))
		updates = append(updates, fmt.Sprintf("%[1]s = stored.%[1]s + excluded.%[1]s", window.column))
	}
	// Entries are first summed by the minute, so that the rest has one row for all of a hot post's likes.
	err = t.conn.GetContext(ctx, &entries, `
		WITH `+with+`, minutes AS (
			SELECT kind, id, name, floor(date_part('epoch', at) / 60) * 60 AS start, left_tier, sum(delta)::bigint AS delta, count(*) AS n
			FROM entries GROUP BY 1, 2, 3, 4, 5
		), sums AS (
			SELECT kind, id, name, tier, floor(start / length) * length AS start, left_tier, sum(delta)::bigint AS delta
			FROM minutes, LATERAL (SELECT coalesce(left_tier, width_bucket(start, $1::float8[])) AS tier) AS placed,
				LATERAL (SELECT (ARRAY[`+strings.Join(lengths, ", ")+`])[tier] AS length) AS sized
			GROUP BY 1, 2, 3, 4, 5, 6 HAVING sum(delta) <> 0
		), buckets AS (
			INSERT INTO likelock.score_buckets AS stored (kind, id, name, tier, starts_at, count)
			SELECT kind, id, name, tier, to_timestamp(start), delta FROM sums WHERE left_tier IS NULL AND tier > 0
			ON CONFLICT (kind, id, name, tier, starts_at) DO UPDATE SET count = stored.count + excluded.count
		), scores AS (
			INSERT INTO likelock.scores AS stored (kind, id, name, `+strings.Join(columns, ", ")+`)
			SELECT kind, id, name, `+strings.Join(sums, ", ")+` FROM sums GROUP BY 1, 2, 3
			HAVING ARRAY[`+strings.Join(sums, ", ")+`] <> array_fill(0::numeric, ARRAY[`+strconv.Itoa(len(sums))+`])
			ON CONFLICT (kind, id, name) DO UPDATE SET `+strings.Join(updates, ", ")+`
		)
		SELECT coalesce(sum(n), 0) FROM minutes`, append([]any{edges(t.Now)}, args...)...)
	return entries, err
}
