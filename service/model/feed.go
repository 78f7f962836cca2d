package model

import "time"

// Cause is why a reaction was added or removed.
type Cause string

// The causes. ByMember is any react or unreact, whoever sent it.
const (
	ByMember  Cause = "member"
	ByImport  Cause = "import"
	ByErasure Cause = "erasure"
	ByDelete  Cause = "delete"
	ByVoid    Cause = "void"
	ByRestore Cause = "restore"
	ByMerge   Cause = "merge"
)

// The types of item in the change feed.
const (
	ReactionAdded   = "reaction_added"
	ReactionRemoved = "reaction_removed"
	TargetDeleted   = "target_deleted"
)

// FeedItem is one change, as the feed and the webhooks send it.
type FeedItem struct {
	// ID is also the cursor that goes on after this change.
	ID       string    `json:"id"`
	Type     string    `json:"type"`
	Cause    Cause     `json:"cause"`
	At       time.Time `json:"at"`
	Kind     Kind      `json:"kind"`
	TargetID string    `json:"target_id"`
	Owner    *string   `json:"owner"`
	// FeedReaction is nil if the target was deleted.
	*FeedReaction
}

// FeedReaction is the reaction that a FeedItem added or removed.
type FeedReaction struct {
	Reaction  string    `json:"reaction"`
	Private   bool      `json:"private"`
	Member    string    `json:"member_id"`
	ReactedAt time.Time `json:"reacted_at"`
	// Count is that of the reaction on the target, right after the change.
	Count int64 `json:"count"`
	// Notify says whether the target's owner should hear of an addition. It is nil for a removal.
	Notify *bool `json:"notify,omitempty"`
}

// FeedPage is some changes, oldest first. Neither Items nor Next is ever null.
type FeedPage struct {
	Items []FeedItem `json:"items"`
	Next  string     `json:"next_cursor"`
}
