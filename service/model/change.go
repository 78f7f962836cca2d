package model

import "time"

// Effect is what one or more writes do to one member's like or other reaction.
// Its two bits say whether an absent one is added, and whether a present one is removed.
type Effect uint8

// The effects. Keep leaves the like as it is, and Flip toggles it.
const (
	Keep   Effect = 0
	Like   Effect = 1
	Unlike Effect = 2
	Flip          = Like | Unlike
)

// Apply says whether the member likes the target after e.
func (e Effect) Apply(liked bool) bool {
	if liked {
		return e&Unlike == 0
	}
	return e&Like != 0
}

// Then is the one effect that equals e followed by next.
func (e Effect) Then(next Effect) Effect {
	both := Keep
	if next.Apply(e.Apply(false)) {
		both |= Like
	}
	if !next.Apply(e.Apply(true)) {
		both |= Unlike
	}
	return both
}

// Change is the net change that one batch makes to one target. A store applies
// it whole or not at all, and fills in how things stood before.
type Change struct {
	ID    string
	Views int64
	// Create asks for the target to be made if it does not exist.
	Create bool
	// Expected, unless empty, is the state that the change was worked out for. A
	// target in another gets ErrOtherState, and Before.Moderation says which.
	Expected Moderation
	// Detailed asks for Before.Details, and for each member's Mine.
	Detailed bool
	// Seen is the revisions of the kinds and the bans that the change was checked against. All
	// changes in a batch have the same, except that Kinds is 0 in a change that does not depend on
	// the kinds.
	Seen Revisions
	// Members names each member at most once.
	Members []MemberChange

	// The store fills in Before and Err. Before is valid if Err is nil.
	Before State
	Err    error
}

// MemberChange is one member's part in a Change.
type MemberChange struct {
	ID string
	// Effect is on the like of a board or comment.
	Effect Effect
	// At is the time of a new like. Zero is the present.
	At time.Time
	// Others names each other reaction at most once.
	Others []ReactionChange

	// The store fills in Liked and Mine, as they were before the change.
	Liked bool
	Mine  []string
}

// ReactionChange is a change to one of a member's other reactions.
type ReactionChange struct {
	Name   string
	Effect Effect
	// At is the time of a new reaction. Zero is the present.
	At time.Time
}

// Revisions identifies the server's cached copies of the kinds and the bans. PostgreSQL
// refuses a batch with ErrStale if the kinds have changed since, or if a member in the batch
// has been banned since. A zero field is not checked.
type Revisions struct {
	Kinds int64
	Bans  time.Time
}

// Fail sets err on every change.
func Fail(changes []*Change, err error) {
	for _, change := range changes {
		change.Err = err
	}
}

// IDs lists the targets of changes, and those of them that may be created.
func IDs(changes []*Change) (all, creatable []string) {
	for _, change := range changes {
		if all = append(all, change.ID); change.Create {
			creatable = append(creatable, change.ID)
		}
	}
	return all, creatable
}
