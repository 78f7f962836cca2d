package model

import (
	"strings"
	"time"
	"unicode/utf8"
)

// maxReasonLength is the most characters in the reason for a void.
const maxReasonLength = 1000

// CheckReason fails unless text could be the reason for a void.
func CheckReason(text string) error {
	if utf8.RuneCountInString(text) > maxReasonLength || strings.ContainsRune(text, 0) {
		return Invalidf("reason may have up to %d characters, and no NUL", maxReasonLength)
	}
	return nil
}

// VoidRequest is what a moderator says of a void.
type VoidRequest struct {
	ID     string
	Member string `db:"member_id"`
	// Owner, unless empty, limits the void to that member's targets.
	Owner string
	// Since, unless nil, limits it to the reactions that were made then or later.
	Since  *time.Time
	Reason string
}

// Equal says whether two requests ask for the same.
func (r VoidRequest) Equal(other VoidRequest) bool {
	sameSince := r.Since == other.Since || (r.Since != nil && other.Since != nil && r.Since.Equal(*other.Since))
	r.Since, other.Since = nil, nil
	return sameSince && r == other
}

// VoidState is how far a void has come.
type VoidState string

// A void goes through these states in this order, and is deleted at the end of the last.
const (
	VoidTaking    VoidState = "taking"
	VoidHeld      VoidState = "held"
	VoidRestoring VoidState = "restoring"
)

// Void is some reactions of a member that a moderator has set aside.
type Void struct {
	VoidRequest
	// Key names the void in the table of its reactions. Unlike the id, it is never used again.
	Key   int64
	State VoidState
	// CreatedAt is also the time after which it takes no reaction.
	CreatedAt time.Time `db:"created_at"`
	// Reactions is how many it holds.
	Reactions int64
}
