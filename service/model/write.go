package model

import "time"

// Effect is what one or more writes do to one member's reaction. Its two bits say
// whether an absent reaction is added, and whether a present one is removed.
type Effect uint8

// The effects. A view changes no reaction.
const (
	View    Effect = 0
	React   Effect = 1
	Unreact Effect = 2
	Toggle         = React | Unreact
)

// Apply says whether a member has the reaction after e, given whether they had it before.
func (e Effect) Apply(had bool) bool {
	if had {
		return e&Unreact == 0
	}
	return e&React != 0
}

// Then is the one effect that equals e followed by next.
func (e Effect) Then(next Effect) Effect {
	var both Effect
	if next.Apply(e.Apply(false)) {
		both |= React
	}
	if !next.Apply(e.Apply(true)) {
		both |= Unreact
	}
	return both
}

// Write is one change of a member's reaction, or one view. The same value goes
// from the handler to the batch that commits it, and comes back with its Result.
type Write struct {
	// Caller's Member may be empty for a view.
	Caller Caller
	Target Target
	Effect Effect
	// Reaction is empty for a view.
	Reaction string
	// At is the time of a new reaction. Zero is the present.
	At time.Time
	// Needs is the parts of the target that the reply shows, besides the count that the write moves.
	Needs Parts
	// Deadline is when the write stops waiting for its target.
	Deadline time.Time
	// Relayed says that the write came from another server. That server may answer its caller at any time
	// after the Deadline, so a store must not begin the write any later.
	Relayed bool

	Result Result
}

// IsView says whether w is a view.
func (w *Write) IsView() bool { return w.Effect == View }

// Part is the part of its target that w changes.
func (w *Write) Part() Parts {
	switch {
	case w.IsView():
		return ViewsPart
	case w.Reaction == Like:
		return LikesPart
	}
	return OtherParts
}

// Result is what became of a Write.
type Result struct {
	// Snapshot is the target right after the write.
	Snapshot
	// Changed says that the write added or removed its reaction, or that the view counted.
	Changed bool
	// HadLock says that the write had its target's lock in Redis.
	HadLock bool
	Err     error
}

// ErrAfterFailure is the error of a write that was not tried, because an earlier one of its caller failed.
var ErrAfterFailure = OverloadedError("an earlier write to this target failed, so this one was not tried")

// Failed says whether err keeps a caller's later writes to the same target from being tried. A refusal does not.
func Failed(err error) bool { return err != nil && !Refused(err) }

// FailAll gives err to the first of writes, and tells the rest that they were not tried.
func FailAll(writes []*Write, err error) {
	for _, w := range writes {
		w.Result = Result{Err: err}
		err = ErrAfterFailure
	}
}
