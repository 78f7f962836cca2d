package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// kindRoutes defines and lists the kinds of target.
type kindRoutes struct {
	kinds *targets.Kinds
}

type reactionJSON struct {
	Group   string `json:"group,omitempty"`
	Private bool   `json:"private,omitempty"`
}

func kindJSON(spec *model.KindSpec) any {
	reactions := map[string]reactionJSON{}
	for _, r := range spec.Reactions {
		reactions[r.Name] = reactionJSON{r.Group, r.Private}
	}
	return gin.H{"kind": spec.Kind, "reactions": reactions}
}

func (k kindRoutes) put(c *gin.Context, call *call) error {
	var body struct {
		Reactions map[string]reactionJSON `json:"reactions"`
	}
	if err := call.decode(&body); err != nil {
		return err
	}
	var reactions []model.Reaction
	for name, r := range body.Reactions {
		reactions = append(reactions, model.Reaction{Name: name, Group: r.Group, Private: r.Private})
	}
	spec, created, err := k.kinds.Put(call.ctx, call.target.Kind, reactions)
	if err == nil {
		reply(c, putStatus(created), kindJSON(spec))
	}
	return err
}

func (k kindRoutes) list(c *gin.Context, call *call) error {
	specs, err := k.kinds.List(call.ctx)
	if err == nil {
		reply(c, http.StatusOK, gin.H{"items": viewAll(specs, kindJSON)})
	}
	return err
}

func (k kindRoutes) delete(c *gin.Context, call *call) error {
	return replyDone(c, k.kinds.Delete(call.ctx, call.target.Kind))
}

func (k kindRoutes) deleteReaction(c *gin.Context, call *call) error {
	return replyDone(c, k.kinds.DeleteReaction(call.ctx, call.target.Kind, call.reaction))
}
