package likes

import (
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/model"
)

// NeedsLock says whether r is to run under its target's lock in Redis. A
// buffered write needs none, because one script applies it.
func (w *Writer) NeedsLock(r *Request) bool { return !w.buffered(r) }

// LockKey names the lock of r's target. It fails while Redis is known to be down.
func (w *Writer) LockKey(r *Request) (string, error) {
	if err := w.breaker.Err(); err != nil {
		return "", err
	}
	return w.config.Keys.Lock(r.Target), nil
}

// LockOptions is how to take that lock. One acquisition serves all the writes
// that wait for it on this server, which is safe because the committer orders them.
func (w *Writer) LockOptions() []lock.Option {
	return []lock.Option{lock.WithWait(w.config.LockWait), lock.WithSharedHold(), lock.WithFailFast()}
}

// LockFailed decides what becomes of r after LockKey or the lock failed with
// err. It returns r's error, or nil if r is to go on without the lock. That is
// the case while Redis is down, since the row lock alone keeps counts exact.
func (w *Writer) LockFailed(r *Request, err error) error {
	switch {
	case errors.Is(err, lock.ErrUnavailable):
		w.breaker.Trip(err)
		err = model.Unavailable(err)
	case errors.Is(err, lock.ErrTimeout):
		return fmt.Errorf("%w: %w", model.ErrWaitedTooLong, err)
	case errors.Is(err, lock.ErrLost):
		return model.Unavailable(err)
	}
	if w.config.NeedsRedis || !errors.Is(err, model.ErrUnavailable) {
		return err
	}
	w.restartWait(r)
	return nil
}

// restartWait gives r its whole wait again. The time that it spent on a silent
// Redis was not spent waiting for the target.
func (w *Writer) restartWait(r *Request) { r.Deadline = time.Now().Add(w.config.LockWait) }
