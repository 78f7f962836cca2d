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

// kindJSON shows every setting, in the form in which a PUT takes it.
func kindJSON(spec *model.KindSpec) any {
	settings := targets.KindPatch{Reactions: map[string]targets.ReactionPatch{}, Emoji: &spec.Emoji, HotHours: &spec.HotHours}
	for _, r := range spec.Reactions {
		settings.Reactions[r.Name] = targets.ReactionPatch{
			Group: r.Group, Private: r.Private, Weight: new(float64(r.Weight)), Self: new(!r.OthersOnly), Guests: &r.Guests, Retired: &r.Retired,
		}
	}
	return struct {
		Kind model.Kind `json:"kind"`
		targets.KindPatch
	}{spec.Kind, settings}
}

func (k kindRoutes) put(c *gin.Context, call *call) error {
	var patch targets.KindPatch
	if err := call.decode(&patch); err != nil {
		return err
	}
	spec, created, err := k.kinds.Put(call.ctx, call.target.Kind, patch)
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
