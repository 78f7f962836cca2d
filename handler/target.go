package handler

import (
	"encoding/json"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

// targetRoutes creates, reads, merges and deletes targets.
type targetRoutes struct {
	targets   *targets.Service
	moderator *moderation.Moderator
}

// show gives a target as the call's route does.
func (call *call) show(target *model.Snapshot) any {
	return json.RawMessage(call.appendTarget(nil, target).end())
}

// appendTarget is show, and leaves the object open for more fields.
func (call *call) appendTarget(to object, target *model.Snapshot) object {
	if call.anyKind {
		return appendTarget(to, target, call.caller)
	}
	return appendBuiltIn(to, target, call.caller.Member)
}

func (t targetRoutes) get(c *gin.Context, call *call) error {
	target, err := t.targets.Get(call.ctx, call.target, call.caller, call.needs())
	if err == nil {
		replyRaw(c, call.appendTarget(nil, &target).end())
	}
	return err
}

func (t targetRoutes) delete(c *gin.Context, call *call) error {
	return replyDone(c, t.moderator.Delete(call.ctx, call.target))
}

func (t targetRoutes) merge(c *gin.Context, call *call) error {
	into, err := decodeInto(call, string(call.target.Kind))
	if err != nil {
		return err
	}
	return replyDone(c, t.moderator.MergeTarget(call.ctx, call.target, into))
}

// decodeInto reads the body of a merge, which has the id of what.
func decodeInto(call *call, what string) (string, error) {
	var body struct {
		Into json.RawMessage `json:"into"`
	}
	if err := call.decode(&body); err != nil {
		return "", err
	}
	return requireID(body.Into, "into", what)
}

// put makes the last step of a route whose body is read by decode.
func (t targetRoutes) put(decode func(*call) (model.Patch, error)) stepFunc {
	return func(c *gin.Context, call *call) error {
		patch, err := decode(call)
		if err != nil {
			return err
		}
		target, created, err := t.targets.Put(call.ctx, call.target, patch, call.caller.Member, call.needs())
		if err == nil {
			reply(c, putStatus(created), call.show(&target))
		}
		return err
	}
}
