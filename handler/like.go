package handler

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

// LikeOf is the target's id and the member, for the handlers of Config.LikeRoute.
func LikeOf(c *gin.Context) (id, member string) {
	call := callOf(c)
	return call.target.ID, call.member
}

// write is what likes and views have in common.
func (h *handler) write(call *call) service.Write {
	return service.Write{
		Target: call.target, Member: call.member, Deadline: call.deadline,
		Create: h.AutoCreate && call.caller.backend,
	}
}

// like is the handler of like, unlike and toggle.
func (h *handler) like(effect repository.Effect) stepFunc {
	return func(c *gin.Context, call *call) error {
		write := h.write(call)
		write.Effect = effect
		write.Create = write.Create && effect != repository.Unlike
		result, err := h.service.Write(call.ctx, write)
		if err != nil {
			return err
		}
		// The hottest reply is written without reflection.
		body := append(make([]byte, 0, 64), `{"liked":`...)
		body = append(strconv.AppendBool(body, result.Liked), `,"changed":`...)
		body = append(strconv.AppendBool(body, result.Changed), `,"like_count":`...)
		replyRaw(c, append(strconv.AppendInt(body, result.Likes, 10), '}'))
		return nil
	}
}

func (h *handler) liked(c *gin.Context, call *call) error {
	state, err := h.service.GetLike(call.ctx, call.target, call.member)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, struct {
		Liked bool  `json:"liked"`
		Likes int64 `json:"like_count"`
	}{state.Liked, state.Likes})
	return nil
}
