package handler

import (
	"errors"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/ginlock"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
)

// admit counts a write among those that the server holds, for the rest of the route.
func (h *handler) admit(c *gin.Context) {
	target := callOf(c).target
	if err := h.service.Admission.Enter(target); err != nil {
		h.fail(c, err)
		return
	}
	defer h.service.Admission.Leave(target)
	c.Next()
}

// locked runs the rest of a route under its target's lock. The hold is shared,
// which is safe because the committer orders the writes. Buffered writes need
// no lock: one script applies each.
func (h *handler) locked(buffered bool) gin.HandlerFunc {
	if buffered || h.Locker == nil {
		return func(*gin.Context) {}
	}
	breaker := &h.service.Breaker
	return ginlock.New(h.Locker, ginlock.Config{
		Key: func(c *gin.Context) (string, error) {
			if err := breaker.Err(); err != nil {
				return "", err
			}
			return h.Keys.Lock(callOf(c).target), nil
		},
		Options: []lock.Option{lock.WithWait(h.LockWait), lock.WithLease(h.LockLease), lock.WithSharedHold(), lock.WithFailFast()},
		OnError: func(c *gin.Context, err error) (proceed bool) {
			outage := errors.Is(err, lock.ErrUnavailable)
			if outage {
				breaker.Trip(err)
			}
			if h.NeedsRedis || (!outage && !errors.Is(err, repository.ErrUnavailable)) {
				h.fail(c, err)
				return false
			}
			// The row lock alone keeps the count exact. Time spent on a silent
			// Redis was no wait for the target.
			callOf(c).deadline = time.Now().Add(h.LockWait)
			return true
		},
	})
}
