package postgres

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Rankings is the tables that rankings and days are read from.
//
// A bucket counts one target's views, or its standing reactions of one name, that were made in one minute,
// hour or day. A row of likelock.rankings has the sums of those buckets in each window, and an index for
// each, so a ranking reads only its own rows.
//
// Writers append to a queue. One server at a time takes a [RankingTurn], in which it adds the queue to the
// buckets and the sums, moves the buckets that have left a window, or works out some targets afresh. All
// three go through one statement that only adds, so their order does not matter.
type Rankings struct {
	db *pg.DB
	// lists runs the queries for callers. It may be a standby, so they must not write.
	lists pg.Querier
}

// NewRankings returns the rankings in db, which callers read from lists.
func NewRankings(db *pg.DB, lists pg.Querier) *Rankings { return &Rankings{db: db, lists: lists} }

const day = 24 * time.Hour

// MaxDays is how many days have buckets.
const MaxDays = 400

// tiers gives, from tier 1 up, the age at which a bucket leaves its tier, and the
// length of the tier's buckets. Something stays for the whole of that age, and for less than
// one bucket more. Tier 0 is what is older still, or has no time, and has no buckets.
var tiers = [...]struct{ age, length time.Duration }{
	{MaxDays * day, day}, {30 * day, day}, {7 * day, time.Hour}, {day, time.Hour}, {time.Hour, time.Minute},
}

// edges gives the start of the oldest bucket of each tier at now, in seconds since 1970.
func edges(now time.Time) (seconds []int64) {
	for _, tier := range tiers {
		seconds = append(seconds, now.Add(-tier.age).Truncate(tier.length).Unix())
	}
	return seconds
}

// RankingWindow is the stretch of time that a ranking of targets covers.
type RankingWindow struct {
	Name string
	// column is its column of likelock.rankings.
	column string
}

// RankingWindows lists the windows, shortest first.
func RankingWindows() []RankingWindow {
	return []RankingWindow{{"1h", "last_hour"}, {"24h", "last_day"}, {"7d", "last_week"}, {"30d", "last_month"}, {"all", "total"}}
}

// RankingQuery says which targets to rank, and by what.
type RankingQuery struct {
	Kind model.Kind
	// By is a reaction or "views".
	By     string
	Window RankingWindow
	// Tag, unless empty, is one that the targets must have.
	Tag   string
	Limit int
}

// Top gives the highest counts. It looks at each target's own row, so one that is hidden or deleted is left out at once.
func (s *Rankings) Top(ctx context.Context, q RankingQuery) ([]model.Ranked, error) {
	var (
		rows    = `SELECT id, target, ` + q.Window.column + ` AS count FROM likelock.rankings WHERE kind = $1 AND name = $2`
		inOrder = rows + ` AND ` + q.Window.column + ` > 0 ORDER BY count DESC, id`
	)
	top := func(candidates string) ([]model.Ranked, error) {
		return pg.SelectByIndex[model.Ranked](ctx, s.lists, `
			SELECT id, count FROM (`+candidates+`) AS ranked
			WHERE (SELECT key = ranked.target AND state <> 'hidden' AND ($3 = '' OR $3 = ANY (tags)) FROM likelock.find($1, ranked.id))
			ORDER BY count DESC, id LIMIT $4`, string(q.Kind), q.By, q.Tag, q.Limit)
	}
	if q.Tag == "" {
		return top(inOrder)
	}

	// A common tag fills the ranking from the highest counts. If it does not, the tag is
	// likely rare, and its targets are few enough to sort. This depth makes the two
	// cost the same for a million targets.
	depth := strconv.Itoa(int(1000 * math.Sqrt(float64(q.Limit))))
	ranked, err := top(inOrder + ` LIMIT ` + depth)
	if err != nil || len(ranked) == q.Limit {
		return ranked, err
	}
	// A short window may have no rows beyond that depth, and then the ranking is whole already.
	deeper, err := pg.SelectByIndex[int](ctx, s.lists, `SELECT 1 FROM (`+inOrder+` OFFSET `+depth+` LIMIT 1) AS deeper`, string(q.Kind), q.By)
	if err != nil || len(deeper) == 0 {
		return ranked, err
	}
	// The || keeps the planner to the index of tags, and OFFSET 0 to the primary key of the rankings.
	return top(`
		SELECT own.* FROM likelock.stored_targets AS tagged, LATERAL (` + rows + ` AND id = tagged.id OFFSET 0) AS own
		WHERE tags @> ARRAY[$3::text] AND tags <> '{}' AND tagged.kind || '' = $1 AND count > 0 ORDER BY count DESC, id OFFSET 0`)
}

// DayCount is a target's views, or reactions of one name, that were made on one UTC day.
type DayCount struct {
	// Ago is 0 for today.
	Ago   int
	Name  string
	Count int64
}

// Days gives a target's counts for each of the last days that has any, and PostgreSQL's today.
func (s *Rankings) Days(ctx context.Context, key int64, days int) (counts []DayCount, today time.Time, err error) {
	rows, err := pg.Select[struct {
		Now time.Time
		DayCount
	}](ctx, s.lists, `
		SELECT now(), coalesce(ago, 0) AS ago, coalesce(name, '') AS name, coalesce(count, 0) AS count FROM (SELECT) AS one LEFT JOIN (
			SELECT floor(date_part('epoch', now()) / 86400) - floor(date_part('epoch', starts_at) / 86400) AS ago, name, sum(count) AS count
			FROM likelock.ranking_buckets WHERE target = $1 AND shard = likelock.shard($1::bigint)
			GROUP BY 1, 2) AS sums ON ago >= 0 AND ago < $2`, key, days)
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

// OwnedSum is what the targets of one kind that a member owns have of one thing.
type OwnedSum struct {
	Kind model.Kind
	// Name is a reaction, "views", or empty for the number of the targets.
	Name  string
	Count int64
}

// Owned sums the counts of a member's targets, of one kind unless that is empty.
func (s *Rankings) Owned(ctx context.Context, member string, kind model.Kind, withHidden bool) ([]OwnedSum, error) {
	return pg.Select[OwnedSum](ctx, s.lists, `
		SELECT kind, name, sum(count) AS count FROM likelock.stored_targets, LATERAL (
			VALUES ('', 1), ('views', view_count)
			UNION ALL SELECT each.key, each.value::bigint FROM jsonb_each_text(counts) AS each) AS part(name, count)
		WHERE owner = $1 AND $2 IN ('', kind) AND ($3 OR state <> 'hidden') GROUP BY 1, 2`, member, string(kind), withHidden)
}
