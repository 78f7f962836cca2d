package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// targetRoutes creates, reads and deletes boards and comments.
type targetRoutes struct {
	targets *likes.Targets
	reader  *likes.Reader
}

func (t targetRoutes) put(c *gin.Context, call *call) error {
	var comment struct {
		Board boardField `json:"board_id"`
	}
	var body any = &comment
	if call.target.Kind == model.Board {
		body = new(map[string]any) // A board has nothing to set.
	}
	if err := call.decode(body); err != nil {
		return err
	}
	state, created, err := t.targets.Put(call.ctx, call.target, comment.Board.id, call.caller.Member)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
	}
	reply(c, status, targetJSON(call.target.Kind, state, call.caller.Member))
	return nil
}

func (t targetRoutes) get(c *gin.Context, call *call) error {
	state, err := t.reader.Get(call.ctx, call.target, call.caller.Member)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, targetJSON(call.target.Kind, state, call.caller.Member))
	return nil
}

func (t targetRoutes) liked(c *gin.Context, call *call) error {
	state, err := t.reader.GetLike(call.ctx, call.target, call.caller.Member)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, struct {
		Liked bool  `json:"liked"`
		Likes int64 `json:"like_count"`
	}{state.Liked, state.Likes})
	return nil
}

func (t targetRoutes) delete(c *gin.Context, call *call) error {
	if err := t.targets.Delete(call.ctx, call.target); err != nil {
		return err
	}
	reply(c, http.StatusNoContent, nil)
	return nil
}

func (t targetRoutes) counts(c *gin.Context, call *call) error {
	ids, err := call.lookupIDs()
	if err != nil {
		return err
	}
	body := gin.H{}
	for _, kind := range model.Kinds() {
		states, err := t.reader.GetMany(call.ctx, kind, ids[kind], call.caller.Member)
		if err != nil {
			return err
		}
		body[string(kind)+"s"] = viewAll(states, func(state model.State) any { return targetJSON(kind, state, call.caller.Member) })
	}
	reply(c, http.StatusOK, body)
	return nil
}
