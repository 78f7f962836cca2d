package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

func healthy(c *gin.Context, _ *call) error {
	reply(c, http.StatusOK, gin.H{"status": "ok"})
	return nil
}

func (h *handler) ready(c *gin.Context, call *call) error {
	if err := h.service.Ready(call.ctx); err != nil {
		return err
	}
	return healthy(c, call)
}
