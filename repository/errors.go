package repository

import "errors"

var (
	// ErrUnavailable means that a store failed, and nothing was applied.
	ErrUnavailable = errors.New("store unavailable")
	// ErrOutcomeUnknown means that a store failed after it was told to commit.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrBusy means that someone else holds the target, and nothing was applied.
	ErrBusy = errors.New("target held by another")
	// ErrMissing means that the target does not exist.
	ErrMissing = errors.New("no such target")
	// ErrCold means that Redis has no usable copy of the target.
	ErrCold = errors.New("target not loaded")
	// ErrBacklog means that too many buffered changes wait to be flushed.
	ErrBacklog = errors.New("too many unflushed changes")
	// ErrFenced means that the mode was switched since this process read it.
	ErrFenced = errors.New("the like or view mode was switched by another server")
)
