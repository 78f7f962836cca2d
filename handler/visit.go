package handler

import (
	"cmp"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
)

// publicWindow holds the callers without the API key where no window is set.
const publicWindow = time.Hour

// once runs the rest of a route if this is the caller's first visit to subject
// in the window, and otherwise says false. The window is given back if the
// route's reply says that nothing was applied. net/http sends a reply this
// small only when the route returns, so a retry cannot come before that.
func (h *handler) once(c *gin.Context, call *call, subject string, window time.Duration) (ran bool, err error) {
	visitor := repository.Visitor{Member: call.member}
	if !call.caller.backend {
		window, visitor.Address = cmp.Or(window, publicWindow), call.caller.address
	}
	if window == 0 || (call.caller.backend && call.member == "") {
		c.Next()
		return true, nil
	}

	visit := repository.NewVisit(visitor, subject)
	if first, err := h.service.ClaimVisit(call.ctx, visit, window); !first {
		return false, err
	}
	c.Next()
	if status := c.Writer.Status(); status/100 == 4 || status == http.StatusServiceUnavailable {
		h.service.ReleaseVisit(call.ctx, visit)
	}
	return true, nil
}
