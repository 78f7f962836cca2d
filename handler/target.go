package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
)

func (h *handler) put(c *gin.Context, call *call) error {
	var comment struct {
		Board boardField `json:"board_id"`
	}
	var body any = &comment
	if call.target.Kind == repository.Board {
		body = new(map[string]any) // A board has nothing to set.
	}
	if err := call.decode(body); err != nil {
		return err
	}
	state, created, err := h.service.Put(call.ctx, call.target, comment.Board.id, call.member)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
	}
	reply(c, status, targetJSON(call.target.Kind, state, call.member))
	return nil
}

func (h *handler) get(c *gin.Context, call *call) error {
	state, err := h.service.Get(call.ctx, call.target, call.member)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, targetJSON(call.target.Kind, state, call.member))
	return nil
}

func (h *handler) delete(c *gin.Context, call *call) error {
	if err := h.service.Delete(call.ctx, call.target); err != nil {
		return err
	}
	reply(c, http.StatusNoContent, nil)
	return nil
}

func (h *handler) counts(c *gin.Context, call *call) error {
	ids, err := call.lookupIDs()
	if err != nil {
		return err
	}
	body := gin.H{}
	for _, kind := range repository.Kinds() {
		states, err := h.service.GetMany(call.ctx, kind, ids[kind], call.member)
		if err != nil {
			return err
		}
		body[kind.String()+"s"] = viewAll(states, func(state repository.State) any { return targetJSON(kind, state, call.member) })
	}
	reply(c, http.StatusOK, body)
	return nil
}
