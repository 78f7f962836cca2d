package postgres

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/postgres/pg"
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

// Commits rises whenever this process may have added to the queue.
func (s *Rankings) Commits() uint64 { return s.db.Commits() }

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
