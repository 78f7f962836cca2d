package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/guard"
)

// shareLists makes the step that runs the rest of a route within its caller's
// share of pg.DB.Lists. All routes that read from that pool use the same step,
// after the steps that find the member.
//
// A query goes on when its client hangs up, and so does this step. Hanging up
// therefore gains a caller no second connection.
func shareLists() gin.HandlerFunc {
	var shares guard.ListShares
	return step(func(c *gin.Context, call *call) error { return shares.Do(call.ctx, call.caller, c.Next) })
}
