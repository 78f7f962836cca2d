package score

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Ranking says which targets to rank, and by what.
type Ranking struct {
	Kind model.Kind
	// By is a reaction or "views".
	By     string
	Window Window
	// Tag, unless empty, is one that the targets must have.
	Tag   string
	Limit int
}

// Top gives the highest scores. It looks at each target's own row, so one that is hidden or deleted is left out at once.
func (s *Store) Top(ctx context.Context, r Ranking) ([]model.Ranked, error) {
	// Only a query without parameters can share its round trip with the settings.
	kind, tag := pq.QuoteLiteral(string(r.Kind)), pq.QuoteLiteral(r.Tag)
	scores := fmt.Sprintf(`SELECT id, %[1]s AS count FROM likelock.scores WHERE kind = %[2]s AND name = %[3]s`, r.Window.column, kind, pq.QuoteLiteral(r.By))
	inOrder := scores + ` AND ` + r.Window.column + ` > 0 ORDER BY count DESC, id`
	top := func(candidates, condition string) ([]model.Ranked, error) {
		return pg.Select[model.Ranked](ctx, s.lists, pg.ByIndex+fmt.Sprintf(`;
			SELECT id, count FROM (%s) AS ranked
			WHERE CASE WHEN %s THEN (SELECT state <> 'hidden' FROM %s AS targets WHERE id = ranked.id)
				AND (SELECT true FROM likelock.score_deletions WHERE kind = %s AND id = ranked.id LIMIT 1) IS NULL END
			ORDER BY count DESC, id LIMIT %d`, candidates, condition, targetsOf(r.Kind), kind, r.Limit))
	}
	if r.Tag == "" {
		return top(inOrder, "true")
	}

	// A common tag fills the ranking from the highest scores. If it does not, the tag is
	// likely rare, and its targets are few enough to sort. This depth makes the two
	// cost the same for a million targets.
	depth := int(1000 * math.Sqrt(float64(r.Limit)))
	ranked, err := top(fmt.Sprintf(`%s LIMIT %d`, inOrder, depth),
		`(SELECT `+tag+` = ANY (tags) FROM likelock.target_labels WHERE kind = `+kind+` AND id = ranked.id)`)
	if err != nil || len(ranked) == r.Limit {
		return ranked, err
	}
	// A short window may have no scores beyond that depth, and then the ranking is whole already.
	deeper, err := pg.Select[model.Ranked](ctx, s.lists, pg.ByIndex+fmt.Sprintf(`; %s OFFSET %d LIMIT 1`, inOrder, depth))
	if err != nil || len(deeper) == 0 {
		return ranked, err
	}
	// The || keeps the planner to the index of tags, and OFFSET 0 to the primary key of the scores.
	return top(`
		SELECT own.* FROM likelock.target_labels AS tagged, LATERAL (`+scores+` AND id = tagged.id OFFSET 0) AS own
		WHERE tags @> ARRAY[`+tag+`] AND tagged.kind || '' = `+kind+` AND count > 0 ORDER BY count DESC, id OFFSET 0`, "true")
}

// DayCount is a target's views, or reactions of one name, that were made on one UTC day.
type DayCount struct {
	// Ago is 0 for today.
	Ago   int
	Name  string
	Count int64
}

// Days gives a target's counts for each of the last days that has any, and PostgreSQL's today.
func (s *Store) Days(ctx context.Context, target model.Target, days int) (counts []DayCount, today time.Time, err error) {
	rows, err := pg.Select[struct {
		Now time.Time
		DayCount
	}](ctx, s.lists, `
		SELECT now(), coalesce(ago, 0) AS ago, coalesce(name, '') AS name, coalesce(count, 0) AS count FROM (SELECT) AS one LEFT JOIN (
			SELECT floor(date_part('epoch', now()) / 86400) - floor(date_part('epoch', starts_at) / 86400) AS ago, name, sum(count) AS count
			FROM likelock.score_buckets
			WHERE kind = $1 AND id = $2 AND NOT EXISTS (SELECT FROM likelock.score_deletions WHERE kind = $1 AND id = $2)
			GROUP BY 1, 2) AS sums ON ago >= 0 AND ago < $3`, string(target.Kind), target.ID, days)
	if err != nil {
		return nil, today, err
	}
	for _, row := range rows {
		if row.Name != "" {
			counts = append(counts, row.DayCount)
		}
	}
	return counts, rows[0].Now.UTC().Truncate(day), nil
}

// Sum is what the targets of one kind that a member owns have of one thing.
type Sum struct {
	Kind model.Kind
	// Name is a reaction, "views", or empty for the number of the targets.
	Name  string
	Count int64
}

// Owned sums the counts of a member's targets, of one kind unless that is empty.
func (s *Store) Owned(ctx context.Context, member string, kind model.Kind, withHidden bool) ([]Sum, error) {
	return pg.Select[Sum](ctx, s.lists, `
		SELECT kind, name, sum(count) AS count FROM likelock.target_labels AS owned, LATERAL (
			SELECT * FROM `+targetsOf(model.Board)+` AS boards WHERE owned.kind = 'board' AND id = owned.id
			UNION ALL SELECT * FROM `+targetsOf(model.Comment)+` AS comments WHERE owned.kind = 'comment' AND id = owned.id
			UNION ALL SELECT id, state, view_count, counts, 0 FROM likelock.other_targets WHERE kind = owned.kind AND id = owned.id
			LIMIT 1) AS target, LATERAL (
			VALUES ('', 1), ('views', view_count), ('like', like_count)
			UNION ALL SELECT key, value::bigint FROM jsonb_each_text(counts)) AS part(name, count)
		WHERE owner = $1 AND $2 IN ('', kind) AND ($3 OR state <> 'hidden') GROUP BY 1, 2`, member, string(kind), withHidden)
}
