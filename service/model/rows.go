package model

import "time"

// LikeRow is one member's like of a target, or another reaction to it.
type LikeRow struct {
	Kind     Kind      `db:"kind"`
	ID       string    `db:"id"`
	Member   string    `db:"member_id"`
	Reaction string    `db:"reaction"`
	At       time.Time `db:"liked_at"`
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

// Ban is one member's ban.
type Ban struct {
	Member string    `db:"member_id"`
	At     time.Time `db:"banned_at"`
}
