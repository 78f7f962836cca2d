package handler

import (
	"cmp"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

// targets lists the boards, or one board's comments.
func (h *handler) targets(kind repository.Kind) stepFunc {
	return func(c *gin.Context, call *call) error {
		paging, err := call.paging()
		if err != nil {
			return err
		}
		order := cmp.Or(repository.Order(call.query.Get("sort")), repository.ByID)
		switch {
		case order == repository.ByID, order == repository.ByLikes:
		case kind == repository.Comment:
			return service.Invalidf("sort must be id or likes, not %.40q", order)
		case order != repository.ByViews:
			return service.Invalidf("sort must be id, likes or views, not %.40q", order)
		}
		page, err := h.service.Targets(call.ctx, kind, call.target.ID, order, call.member, paging)
		if err != nil {
			return err
		}
		replyPage(c, page, func(state repository.State) any { return targetJSON(kind, state, call.member) })
		return nil
	}
}

func (h *handler) likes(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := h.service.Likes(call.ctx, call.target, paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(like repository.LikeRow) any {
		return struct {
			Member string    `json:"member_id"`
			At     time.Time `json:"liked_at"`
		}{like.Member, like.At.UTC()}
	})
	return nil
}
