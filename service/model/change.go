package model

import "time"

// Batch is changes to different targets, which a store applies together.
type Batch struct {
	Changes []*Change
	Cause   Cause
	// Seen is the kinds and the bans that the changes were checked against.
	Seen Revisions
	// BeginBy, unless zero, is the time after which the store must refuse the batch with ErrLate.
	BeginBy time.Time
	// Version, unless 0, goes to every target's row.
	Version int64
}

// Change is the net change that one batch makes to one target. A store applies
// it whole or not at all, and fills in how things stood before.
type Change struct {
	Target
	Views int64
	// Members names each member at most once.
	Members []MemberChange
	// Create asks for the target to be made if it does not exist, unless it was deleted lately.
	Create bool
	// Expected is what the change was worked out for. A target that differs gets ErrUnexpected.
	Expected Expected

	// The store fills in Before and Err. Before is valid if Err is nil or ErrUnexpected.
	Before Snapshot
	Err    error
}

// Expected is what a change assumes of its target, and what the store checks under the target's lock.
// The zero value assumes nothing.
type Expected struct {
	State State
	// Owner, unless nil, is the owner, or empty for none. It need only be right about each member in the change.
	Owner *string
	// Emoji is those that the change may add.
	Emoji EmojiNeeds
}

// MemberChange is one member's part in a Change.
type MemberChange struct {
	ID string
	// Reactions names each reaction at most once.
	Reactions []ReactionChange
	// Mine is the member's reactions before the change, by name. The store fills it in.
	Mine []string
}

// ReactionChange is a change to one of a member's reactions.
type ReactionChange struct {
	Name   string
	Effect Effect
	// At is the time of a new reaction, and Timing where that comes from. Zero is the present.
	At     time.Time
	Timing Timing
}

// Timing is where the time of a new reaction comes from.
type Timing string

// The timings.
const (
	// TimeLive is when the member's request was served.
	TimeLive Timing = ""
	// TimeGiven is one that the caller has named. Such a reaction is no news to its target's owner.
	TimeGiven Timing = "given"
	// TimeUnknown is that of an import which named none. Such a reaction counts in no window and no day.
	TimeUnknown Timing = "unknown"
)

// Add makes r part of the change for member. It joins the last of Members if that is the same member.
func (c *Change) Add(member string, r ReactionChange) {
	if n := len(c.Members); n == 0 || c.Members[n-1].ID != member {
		c.Members = append(c.Members, MemberChange{ID: member})
	}
	last := &c.Members[len(c.Members)-1]
	last.Reactions = append(last.Reactions, r)
}

// Revisions identifies the server's cached copies of the kinds and the bans. PostgreSQL
// refuses a batch with ErrStale if the kinds have changed since, or if a member in the batch
// has been banned since. A zero field is not checked.
type Revisions struct {
	Kinds int64
	Bans  time.Time
}

// TargetsOf lists the targets of changes, and those of them that may be created.
func TargetsOf(changes []*Change) (all, creatable []Target) {
	for _, change := range changes {
		all = append(all, change.Target)
		if change.Create {
			creatable = append(creatable, change.Target)
		}
	}
	return all, creatable
}
