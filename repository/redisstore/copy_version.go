package redisstore

import (
	"math/rand/v2"
	"time"

	"github.com/likelock/likelock/service/model"
)

// A version is written as a minus sign, a time in milliseconds, and six random
// digits. Each version of a row has a later time than the one before, whatever
// the servers' clocks say, so two of them show which store has gone back in time.
//
// Format 1 wrote positive versions, which are random and have no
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

// deletionsKept is how long the record of a delete is kept, less a day for the difference between clocks.
const deletionsKept = model.DeletesKept - 24*time.Hour

// Recent reports whether version is new enough that likelock.deleted_targets still has every delete
// since then. Older rows are pruned from that table.
func Recent(version int64) bool {
	return Ordered(version) && time.Since(time.UnixMilli(-version/versionsPerMilli)) < deletionsKept
}
