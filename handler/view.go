package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

func (h *handler) view(c *gin.Context, call *call) error {
	write := h.write(call)
	write.View = true
	result, err := h.service.Write(call.ctx, write)
	if err != nil {
		return err
	}
	board := newBoardJSON(result.State, call.member)
	board.Counted = new(true)
	reply(c, http.StatusOK, board)
	return nil
}
