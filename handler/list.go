package handler

import (
	"cmp"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// listRoutes gives pages of targets, and of a target's likes.
type listRoutes struct {
	lister *likes.Lister
}

// targets lists the boards, or one board's comments.
func (l listRoutes) targets(kind model.Kind) stepFunc {
	return func(c *gin.Context, call *call) error {
		paging, err := call.paging()
		if err != nil {
			return err
		}
		order := cmp.Or(model.Order(call.query.Get("sort")), model.ByID)
		switch {
		case order == model.ByID, order == model.ByLikes:
		case kind == model.Comment:
			return model.Invalidf("sort must be id or likes, not %.40q", order)
		case order != model.ByViews:
			return model.Invalidf("sort must be id, likes or views, not %.40q", order)
		}
		page, err := l.lister.Targets(call.ctx, kind, call.target.ID, order, call.caller.Member, paging)
		if err != nil {
			return err
		}
		replyPage(c, page, func(state model.State) any { return targetJSON(kind, state, call.caller.Member) })
		return nil
	}
}

func (l listRoutes) likes(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := l.lister.Likes(call.ctx, call.target, paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(like model.LikeRow) any {
		return struct {
			Member string    `json:"member_id"`
			At     time.Time `json:"liked_at"`
		}{like.Member, like.At.UTC()}
	})
	return nil
}
