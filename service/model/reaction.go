package model

import "time"

// Given is one member's reaction to a target.
type Given struct {
	Target
	Reaction string
	Member   string    `db:"member_id"`
	At       time.Time `db:"reacted_at"`
	// Untimed says that the reaction was imported without a time. At is then that of the import.
	Untimed bool
	// Key is that of the target's row, which orders a member's reactions of the same time. Not every list gives it.
	Key int64
}

// Addition is the change that makes g, with its time.
func (g Given) Addition() ReactionChange {
	if g.Untimed {
		return ReactionChange{Name: g.Reaction, Effect: React, At: g.At, Timing: TimeUnknown}
	}
	return ReactionChange{Name: g.Reaction, Effect: React, At: g.At, Timing: TimeGiven}
}

// Ban is one member's ban.
type Ban struct {
	Member string    `db:"member_id"`
	At     time.Time `db:"banned_at"`
}

// MemberSummary is how much is stored about a member.
type MemberSummary struct {
	Member string `json:"member_id" db:"-"`
	Banned bool   `json:"banned"`
	// Reactions counts those that they have made, Targets those that they own, and Voids those of their reactions.
	Reactions int64 `json:"reactions"`
	Targets   int64 `json:"targets"`
	Voids     int64 `json:"voids"`
}

// Tally is a target's stored counts beside the numbers of its reactions.
type Tally struct {
	Target
	// Counts has each stored count as it is written, which need not be a number. Actual has the numbers of the reactions.
	Counts map[string]string
	Actual map[string]int64
	// Doubled counts the members who have several reactions of one group. FirstDoubled is one of them.
	Doubled      int64
	FirstDoubled string
}
