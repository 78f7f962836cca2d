package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
)

// banRoutes bans members, and lists the bans.
type banRoutes struct {
	bans *moderation.Bans
}

func (b banRoutes) put(c *gin.Context, call *call) error {
	return replyDone(c, b.bans.Add(call.ctx, call.caller.Member))
}

func (b banRoutes) delete(c *gin.Context, call *call) error {
	return replyDone(c, b.bans.Remove(call.ctx, call.caller.Member))
}

func (b banRoutes) list(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := b.bans.List(call.ctx, paging)
	if err == nil {
		replyPage(c, page, func(ban model.Ban) any { return gin.H{"member_id": ban.Member, "banned_at": ban.At.UTC()} })
	}
	return err
}

// refuse is a step that stops a banned member. Reactions and views need none, since package write checks them.
func (b banRoutes) refuse(_ *gin.Context, call *call) error {
	return b.bans.Check(call.caller.Member)
}
