package handler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/token"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

// problem is an error as the client sees it (RFC 9457).
type problem struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string { return p.Detail }

// statusClientGone is nginx's status for a client that left before its reply. It keeps those out of the 5xx.
const statusClientGone = 499

// ErrShuttingDown is what Services.Ready gives while the server waits to stop. Its code
// is its own, so that a restart fires no alert.
var ErrShuttingDown error = &problem{http.StatusServiceUnavailable, "shutting_down", "this server is about to stop"}

func tooLarge(what string, limit int) error {
	return &problem{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("%s may have at most %d KiB", what, limit>>10)}
}

// statusOf is the status of each refusal by a rule.
var statusOf = map[model.Reason]int{
	model.MemberBanned: http.StatusForbidden, model.Forbidden: http.StatusForbidden,
	model.OwnTarget: http.StatusForbidden, model.SignInRequired: http.StatusForbidden,
	model.ReactionRetired: http.StatusConflict, model.TooManyEmoji: http.StatusConflict,
	model.VoidNotFound: http.StatusNotFound, model.VoidConflict: http.StatusConflict,
	model.ChangesOff: http.StatusConflict, model.ChangesInUse: http.StatusConflict, model.CursorExpired: http.StatusGone,
	model.KindNotFound: http.StatusNotFound, model.ReactionNotFound: http.StatusNotFound,
	model.KindConflict: http.StatusConflict, model.TargetLocked: http.StatusConflict, model.ParentConflict: http.StatusConflict,
}

// problemOf is the error table. Only texts written for clients reach them.
func problemOf(err error, call *call) *problem {
	var (
		p          *problem
		invalid    model.InvalidError
		refused    model.RefusedError
		notFound   model.NotFoundError
		overloaded model.OverloadedError
		overShare  model.OverShareError
		lack       limit.LackError
	)
	switch {
	case errors.As(err, &p):
		return p
	case errors.As(err, &invalid):
		return &problem{http.StatusBadRequest, "invalid_request", invalid.Error()}
	case errors.As(err, &refused):
		return &problem{statusOf[refused.Reason], string(refused.Reason), refused.Text}
	case errors.As(err, &notFound) && call.anyKind:
		return &problem{http.StatusNotFound, "target_not_found", notFound.Error()}
	case errors.As(err, &notFound):
		return &problem{http.StatusNotFound, string(notFound.Kind) + "_not_found", notFound.Error()}
	case errors.Is(err, model.ErrOutcomeUnknown):
		return &problem{http.StatusGatewayTimeout, "outcome_unknown", "a store did not confirm the write, which may or may not have been applied"}
	case errors.As(err, &overShare):
		return &problem{http.StatusTooManyRequests, "rate_limited", overShare.Error()}
	case errors.As(err, &overloaded):
		return &problem{http.StatusServiceUnavailable, "overloaded", overloaded.Error()}
	case errors.Is(err, model.ErrWaitedTooLong):
		return &problem{http.StatusServiceUnavailable, "lock_timeout",
			fmt.Sprintf("the target was held for longer than the lock wait of %s; nothing was applied", call.lockWait)}
	case errors.As(err, &lack):
		return &problem{http.StatusServiceUnavailable, "store_unavailable", lack.Error() + "; nothing was applied"}
	case errors.Is(err, model.ErrUnavailable):
		return &problem{http.StatusServiceUnavailable, "store_unavailable", "PostgreSQL or Redis is unavailable; nothing was applied"}
	case errors.Is(err, token.ErrKeysUnavailable):
		return &problem{http.StatusServiceUnavailable, "store_unavailable", "the JWKS that has the token's key cannot be fetched; nothing was applied"}
	case errors.Is(err, model.ErrModeSwitched):
		return &problem{http.StatusServiceUnavailable, "store_unavailable", "another server has switched the mode, and this one is stopping"}
	case errors.Is(err, context.Canceled):
		return &problem{http.StatusServiceUnavailable, "store_unavailable", "the work was cancelled; nothing was applied"}
	default:
		return &problem{http.StatusInternalServerError, "internal", "an unexpected error; the server's log has the cause"}
	}
}

// report notes and logs a failure, and gives its problem.
func (call *call) report(c *gin.Context, err error) *problem {
	p := problemOf(err, call)
	// A wait that a client's leaving cuts short fails in many ways, and none shows that anything is wrong here.
	if call.ctx.Err() != nil && (p.Code == "store_unavailable" || p.Code == "lock_timeout") {
		p = &problem{statusClientGone, "client_gone", "the client stopped waiting; nothing was applied"}
	}
	call.err, call.code = err, p.Code
	call.observer.failures.add(c, call)
	return p
}

// fail ends the request with err's problem reply.
func fail(c *gin.Context, err error) {
	p := callOf(c).report(c, err)
	c.Abort()
	if c.Writer.Written() {
		return
	}
	if p.Status == http.StatusServiceUnavailable {
		c.Header("Retry-After", "1")
	}
	c.Header("Content-Type", "application/problem+json")
	reply(c, p.Status, struct {
		Title string `json:"title"`
		*problem
	}{cmp.Or(http.StatusText(p.Status), "Client Closed Request"), p})
}

func noRoute(c *gin.Context, _ *call) error {
	return &problem{http.StatusNotFound, "not_found", fmt.Sprintf("there is no route %.200q", c.Request.URL.EscapedPath())}
}

func noMethod(c *gin.Context, _ *call) error {
	return &problem{http.StatusMethodNotAllowed, "method_not_allowed",
		fmt.Sprintf("this route takes %s, not %.20s", c.Writer.Header().Get("Allow"), c.Request.Method)}
}
