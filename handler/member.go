package handler

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

func (h *handler) memberLikes(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	var kinds []repository.Kind
	filter := call.query.Get("kind")
	for _, kind := range repository.Kinds() {
		if filter == "" || filter == kind.String() {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return service.Invalidf("kind must be board or comment, not %.40q", filter)
	}
	page, err := h.service.MemberLikes(call.ctx, call.member, kinds, paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(like repository.LikeRow) any {
		return struct {
			Kind string    `json:"kind"`
			ID   string    `json:"id"`
			At   time.Time `json:"liked_at"`
		}{like.Kind.String(), like.ID, like.At.UTC()}
	})
	return nil
}

func (h *handler) erase(c *gin.Context, call *call) error {
	if err := h.service.Erase(call.ctx, call.member); err != nil {
		return err
	}
	reply(c, http.StatusNoContent, nil)
	return nil
}
