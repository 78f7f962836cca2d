package service

import (
	"errors"
	"fmt"

	"github.com/likelock/likelock/repository"
)

// ErrWaitedTooLong means that a target was held by someone else for the whole
// of the lock wait. Nothing was applied.
var ErrWaitedTooLong = errors.New("the target was held for longer than the lock wait")

// InvalidError is bad input. Its text names the cause, and is fit for the caller to read.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

// Invalidf formats an InvalidError.
func Invalidf(format string, args ...any) error { return InvalidError(fmt.Sprintf(format, args...)) }

// OverloadedError is a refusal at a limit, which its text names. Nothing was applied.
type OverloadedError string

func (e OverloadedError) Error() string { return string(e) }

// NotFoundError names a target that does not exist.
type NotFoundError struct {
	repository.Target
}

func (e NotFoundError) Error() string { return fmt.Sprintf("%s %q does not exist", e.Kind, e.ID) }

// notApplied is for an error that came before the caller's own change. The
// cause is kept as text alone, since its outcome is not the caller's.
func notApplied(cause error) error {
	return fmt.Errorf("%w: %s", repository.ErrUnavailable, cause.Error())
}

// hopeless says whether err is a store's fault rather than a target's.
func hopeless(err error) bool {
	return errors.Is(err, repository.ErrUnavailable) || errors.Is(err, repository.ErrOutcomeUnknown) ||
		errors.Is(err, repository.ErrFenced)
}
