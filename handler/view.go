package handler

import (
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

// viewOnce answers a repeated view itself, so that it takes no lock.
func (h *handler) viewOnce(c *gin.Context, call *call) error {
	ran, err := h.once(c, call, "view "+call.target.ID, h.ViewWindow)
	switch {
	case ran:
		return nil
	case err != nil && (h.NeedsRedis || h.Mode.ViewsBuffered):
		return err
	case err != nil && call.caller.backend:
		// Without Redis nobody can tell a repeat. The backend gets the benefit of
		// the doubt, and others the board. Time spent on Redis was no wait for the target.
		call.deadline = time.Now().Add(h.LockWait)
		return nil
	}

	c.Abort()
	state, err := h.service.Get(call.ctx, call.target, call.member)
	if errors.As(err, new(service.NotFoundError)) && h.write(call).Create {
		// The view that opened the window may still be on its way to create the board.
		state, _, err = h.service.Put(call.ctx, call.target, nil, call.member)
	}
	if err == nil {
		replyView(c, call, state, false)
	}
	return err
}

func (h *handler) view(c *gin.Context, call *call) error {
	write := h.write(call)
	write.View = true
	result, err := h.service.Write(call.ctx, write)
	if err == nil {
		replyView(c, call, result.State, true)
	}
	return err
}

func replyView(c *gin.Context, call *call, state repository.State, counted bool) {
	board := newBoardJSON(state, call.member)
	board.Counted = &counted
	reply(c, http.StatusOK, board)
}
