// Package score keeps the buckets and the scores that rankings and statistics are read from.
//
// A bucket counts one target's views, or its standing reactions of one name, that were
// made in one minute, hour or day. A score is the sum of a target's buckets in a
// ranking's window, and has an index, so a ranking reads only its own rows.
//
// Writers append to a queue. One server at a time takes a [Turn], in which it
// adds the queue to the buckets and the scores, moves the buckets that have left a window,
// or works out some targets' buckets afresh. All three go through one statement that
// only adds, so their order does not matter.
//
// It is not for other programs to import.
package score

import (
	"time"

	"github.com/likelock/likelock/repository/pg"
)

// Store is the tables of buckets and scores.
type Store struct {
	db *pg.DB
	// lists runs the queries for callers. It may be a standby, so they must not write.
	lists pg.Querier
}

// New returns the store in db.
func New(db *pg.DB) *Store { return &Store{db: db, lists: db.Lists} }

// ListingFrom returns a copy of the store that reads rankings and statistics from lists.
func (s *Store) ListingFrom(lists pg.Querier) *Store { return &Store{db: s.db, lists: lists} }

const day = 24 * time.Hour

// MaxDays is how many days have buckets.
const MaxDays = 400

// tiers gives, from tier 1 up, the age at which a bucket leaves its tier, and the
// length of the tier's buckets. Something stays for the whole of that age, and for less than
// one bucket more. Tier 0 is what is older still, or has no time, and has no buckets.
var tiers = [...]struct{ age, length time.Duration }{
	{MaxDays * day, day}, {30 * day, day}, {7 * day, time.Hour}, {day, time.Hour}, {time.Hour, time.Minute},
}

// Window is the stretch of time that a ranking covers.
type Window struct {
	Name string
	// column is its column of likelock.scores, which sums the buckets from tier up.
	column string
	tier   int
}

// Windows lists the rankings, shortest first.
func Windows() []Window {
	return []Window{{"1h", "last_hour", 5}, {"24h", "last_day", 4}, {"7d", "last_week", 3}, {"30d", "last_month", 2}, {"all", "total", 0}}
}

// edges gives the start of the oldest bucket of each tier at now, in seconds since 1970.
func edges(now time.Time) (seconds []int64) {
	for _, tier := range tiers {
		seconds = append(seconds, now.Add(-tier.age).Truncate(tier.length).Unix())
	}
	return seconds
}
