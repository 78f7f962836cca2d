package buffer

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// A version is written as a minus sign, a time in milliseconds, and six random
// digits. Each version of a row has a later time than the one before, whatever
// the servers' clocks say, so two of them show which store has gone back in time.
//
// The first release writes positive versions, which are random and have no
// order. 0 is a row that has never been loaded.
const versionsPerMilli = 1_000_000

// NewVersion returns a version that is later than each of after.
func NewVersion(after ...int64) int64 {
	milli := time.Now().UnixMilli()
	for _, version := range after {
		milli = max(milli, -version/versionsPerMilli+1)
	}
	return -(milli*versionsPerMilli + rand.Int64N(versionsPerMilli))
}

// Ordered says whether version has a time.
func Ordered(version int64) bool { return version < 0 }

// Later says whether version is known to have come after other.
func Later(version, other int64) bool {
	return Ordered(version) && Ordered(other) && version/versionsPerMilli < other/versionsPerMilli
}

// deletionsKept is how long likelock.deletions keeps a row, less a day for the difference between clocks.
const deletionsKept = 29 * 24 * time.Hour

// Recent reports whether version is new enough that likelock.deletions still has every delete
// since then. Older rows are pruned from that table.
func Recent(version int64) bool {
	return Ordered(version) && time.Since(time.UnixMilli(-version/versionsPerMilli)) < deletionsKept
}

// Deletions is PostgreSQL's record of deleted targets, which migrations/0005_deletions.sql explains.
type Deletions struct {
	db *pg.DB
}

// NewDeletions returns the record in db.
func NewDeletions(db *pg.DB) *Deletions { return &Deletions{db: db} }

// AllBefore says whether each recorded delete of target is known to have come before version.
func (d *Deletions) AllBefore(ctx context.Context, target model.Target, version int64) (bool, error) {
	deleted, err := pg.Select[int64](ctx, d.db.Reads, `
		SELECT version FROM likelock.deletions WHERE kind = $1 AND id = $2`, string(target.Kind), target.ID)
	for _, last := range deleted {
		if !Later(version, last) {
			return false, nil
		}
	}
	return err == nil, err
}
