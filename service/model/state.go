package model

import (
	"context"
	"time"
)

// MaxLookup is the most targets that one request may ask about.
const MaxLookup = 200

// State is a target as it stands at one moment.
type State struct {
	ID    string `db:"id"`
	Likes int64  `db:"likes"`
	// Views is 0 for a comment.
	Views int64 `db:"views"`
	// Parent is a comment's board, or empty.
	Parent string `db:"parent"`
	// Version is the random number that ties the target's row to its copy in
	// Redis. Only buffered mode uses it.
	Version int64 `db:"row_version"`
	// Liked says whether the member who was asked about likes the target.
	Liked bool `db:"liked"`
}

// Lookup asks for a target's State and, unless Member is empty, whether that member likes it.
type Lookup struct {
	ID, Member string
}

// Lookups asks about each of ids on behalf of one member, who may be empty.
func Lookups(ids []string, member string) []Lookup {
	lookups := make([]Lookup, len(ids))
	for i, id := range ids {
		lookups[i] = Lookup{ID: id, Member: member}
	}
	return lookups
}

// ReadFunc answers each lookup, in order, with nil for a target that does not exist.
type ReadFunc func(context.Context, Kind, []Lookup) ([]*State, error)

// LikeRow is one member's like of one target.
type LikeRow struct {
	Kind   Kind      `db:"kind"`
	ID     string    `db:"id"`
	Member string    `db:"member_id"`
	At     time.Time `db:"liked_at"`
}

// Tally is a target's stored like count beside the number of its likes.
type Tally struct {
	Kind  Kind   `db:"-"`
	ID    string `db:"id"`
	Count int64  `db:"like_count"`
	Likes int64  `db:"likes"`
	// Missing says that there are likes of a target that does not exist.
	Missing bool `db:"missing"`
}

// Wrong says whether the count differs from the likes.
func (t Tally) Wrong() bool { return t.Count != t.Likes }
