package model

import "time"

// These limits hold in more than one layer.
const (
	// MaxWaitingWrites is how many of its own writes a server holds, and how many of other servers'. One target may have half.
	MaxWaitingWrites = 10_000
	// MaxSlowBatch is the most targets that are created or loaded together.
	MaxSlowBatch = 100
	// HeldPause is how long to pause before trying a held target again, where there is no way to wait for it.
	HeldPause = 10 * time.Millisecond
	// SpreadLimit is how long a ban, or a setting of a buffered like, may take to hold on every server.
	SpreadLimit = 2 * time.Second
	// DeletesKept is how long the record of a deleted target is kept.
	DeletesKept = 30 * 24 * time.Hour
)
