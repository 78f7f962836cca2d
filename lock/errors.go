package lock

import (
	"context"
	"errors"
	"fmt"
)

// Match these with [errors.Is]: most come wrapped with their cause. An acquire whose
// context ends returns that context's error instead.
var (
	// ErrTimeout means that others held the lock for the whole wait.
	ErrTimeout = errors.New("lock: timed out waiting for the lock")

	// ErrLost means that a holder can no longer be sure of its lock. It is the cause of
	// the lock's context, and what Release then returns.
	ErrLost = errors.New("lock: lost")

	// ErrUnavailable means that Redis could not be reached, was silent or refused the
	// command, that too few nodes or replicas answered, or that the Locker is closed.
	// A try that went unanswered may still take the lock, for nobody, until its lease ends.
	ErrUnavailable = errors.New("lock: Redis is unavailable")
)

var (
	errClosed      = fmt.Errorf("%w: the locker is closed", ErrUnavailable)
	errLostClosed  = fmt.Errorf("%w: the locker was closed", ErrLost)
	errLostExpired = fmt.Errorf("%w: the lease is ending and Redis has not renewed it", ErrLost)
	errLostGone    = fmt.Errorf("%w: Redis no longer has it under this holder's name", ErrLost)
	errLostMaxHold = fmt.Errorf("%w: its fixed lease or longest hold is ending", ErrLost)

	errNoKey        = errors.New("lock: the key is missing or empty")
	errLockerOption = errors.New("lock: WithPrefix and WithWakeErrorHandler are options of New, not of an acquire")
	errNoPermits    = fmt.Errorf("lock: the nodes of a quorum cannot agree on a semaphore's holders: %w", errors.ErrUnsupported)
	errReleased     = fmt.Errorf("%w: it has been released", ErrLost)
	errTurnTimeout  = fmt.Errorf("%w: another re-entry has it; a nested acquire needs the innermost context", ErrTimeout)
	errUpgrade      = errors.New("lock: the context holds this key in a weaker mode, and would wait for itself")
)

// contextError returns the error of an acquire whose context has ended. If ctx belongs to
// another lock that was lost, that is ErrLost and not context.Canceled.
func contextError(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, ErrLost) {
		return cause
	}
	return ctx.Err()
}
