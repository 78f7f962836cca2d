package model

import (
	"context"
	"errors"
	"fmt"
)

// These errors reach the caller of the API.
var (
	// ErrUnavailable means that a store failed, and nothing was applied.
	ErrUnavailable = errors.New("store unavailable")
	// ErrOutcomeUnknown means that a store failed after it was told to commit.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrWaitedTooLong means that someone else held a target for the whole of
	// the lock wait. Nothing was applied.
	ErrWaitedTooLong = errors.New("the target was held for longer than the lock wait")
	// ErrModeSwitched means that the mode was switched since this process read it.
	ErrModeSwitched = errors.New("the like or view mode was switched by another server")
)

// A store gives these errors to a service, which tries again or replaces them.
// None of them applied anything.
var (
	// ErrBusy means that someone else holds the target just now.
	ErrBusy = errors.New("target held by another")
	// ErrMissing means that the target does not exist.
	ErrMissing = errors.New("no such target")
	// ErrUnexpected means that the target is not as a change expected.
	ErrUnexpected = errors.New("target not as expected")
	// ErrStale means that the server must read the kinds and the bans again.
	ErrStale = errors.New("the kinds or the bans have changed")
	// ErrLate means that a batch reached its store after one of its callers had stopped waiting.
	ErrLate = errors.New("the batch came too late")
	// ErrRolledBack means that PostgreSQL refused a whole batch, or gave up a wait
	// for a lock in it, without saying which of its writes is at fault.
	ErrRolledBack = errors.New("PostgreSQL rolled the write back")
	// ErrNotLoaded means that Redis must first be given the data from PostgreSQL.
	ErrNotLoaded = errors.New("not loaded into Redis")
)

// InvalidError is bad input. Its text names the cause, and is fit for the caller to read.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalidf formats an InvalidError.
func Invalidf(format string, args ...any) error { return InvalidError(fmt.Sprintf(format, args...)) }

// OverloadedError is a refusal at a limit, which its text names. Nothing was applied.
type OverloadedError string

func (e OverloadedError) Error() string { return string(e) }

// Overloadedf formats an OverloadedError.
func Overloadedf(format string, args ...any) error {
	return OverloadedError(fmt.Sprintf(format, args...))
}

// NotFoundError names a target that does not exist.
type NotFoundError struct {
	Target
}

func (e NotFoundError) Error() string { return fmt.Sprintf("%s %q does not exist", e.Kind, e.ID) }

// Reason is why a well-formed request is refused. It is the code of the reply.
type Reason string

// The reasons.
const (
	KindNotFound     Reason = "kind_not_found"
	ReactionNotFound Reason = "reaction_not_found"
	ReactionRetired  Reason = "reaction_retired"
	OwnTarget        Reason = "own_target"
	TooManyEmoji     Reason = "too_many_emoji"
	SignInRequired   Reason = "sign_in_required"
	VoidNotFound     Reason = "void_not_found"
	VoidConflict     Reason = "void_conflict"
	KindConflict     Reason = "kind_conflict"
	ParentConflict   Reason = "parent_conflict"
	TargetLocked     Reason = "target_locked"
	MemberBanned     Reason = "member_banned"
	ChangesOff       Reason = "changes_off"
	ChangesInUse     Reason = "changes_in_use"
	CursorExpired    Reason = "cursor_expired"
	Forbidden        Reason = "forbidden"
)

// RefusedError is a refusal by one of the rules. Its text is fit for the caller to read. Nothing was applied.
type RefusedError struct {
	Reason Reason
	Text   string
}

func (e RefusedError) Error() string { return e.Text }

// Refusef formats a RefusedError.
func Refusef(reason Reason, format string, args ...any) error {
	return RefusedError{reason, fmt.Sprintf(format, args...)}
}

// Refused says whether err is an answer to the request itself, which a 4xx
// reports, as opposed to a failure to carry it out.
func Refused(err error) bool {
	return errors.As(err, new(InvalidError)) || errors.As(err, new(NotFoundError)) || errors.As(err, new(RefusedError))
}

// Unavailable turns the failure of a step that came before the caller's own
// change into ErrUnavailable. It keeps only the text of cause, because an
// ErrOutcomeUnknown of that earlier step says nothing about the caller's change.
func Unavailable(cause error) error {
	return fmt.Errorf("%w: %s", ErrUnavailable, cause.Error())
}

// CutShort turns the failure of a job that may have done part of its work into ErrOutcomeUnknown.
// It keeps only the text of cause, which might otherwise say that nothing was applied.
func CutShort(job string, cause error) error {
	return fmt.Errorf("%w: %s cut short: %s", ErrOutcomeUnknown, job, cause.Error())
}

// StoreFailed says whether err concerns a whole store, so that there is no use
// in going on with other targets.
func StoreFailed(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrModeSwitched)
}

// NotApplied says whether a write that ended with err certainly changed
// nothing, now or later. It is false for nil, and for an unexpected error.
func NotApplied(err error) bool {
	if errors.Is(err, ErrOutcomeUnknown) {
		return false
	}
	return StoreFailed(err) || errors.Is(err, ErrWaitedTooLong) || errors.Is(err, context.Canceled) ||
		errors.Is(err, ErrRolledBack) || errors.As(err, new(OverloadedError)) || Refused(err)
}
