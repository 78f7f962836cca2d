package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/limit"
)

// shareLists returns middleware that limits how many list queries one caller runs at once, so
// that no caller can take every connection of the pool pg.DB.Lists. All routes that use that
// pool have the same shares. It must come after the steps that find the member.
//
// A query goes on when its client hangs up, and so does this step. Hanging up
// therefore gains a caller no second connection.
func shareLists(shares *limit.ListShares) gin.HandlerFunc {
	return step(func(c *gin.Context, call *call) error { return shares.Do(call.ctx, call.caller, c.Next) })
}
