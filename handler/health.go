package handler

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"
)

func healthy(c *gin.Context, _ *call) error {
	reply(c, http.StatusOK, gin.H{"status": "ok"})
	return nil
}

func ready(check func(context.Context) error) stepFunc {
	return func(c *gin.Context, call *call) error {
		if err := check(call.ctx); err != nil {
			return err
		}
		return healthy(c, call)
	}
}
