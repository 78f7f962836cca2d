package handler

import (
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/write"
)

// locked is the lock middleware. It takes the request's reaction or view through its target's redsync
// mutex and the commit, and leaves the result in the call. The step that replies runs after the
// release, so a slow client holds no lock.
func locked(writer *write.Writer, effect model.Effect) gin.HandlerFunc {
	return step(func(_ *gin.Context, call *call) error {
		call.write = model.Write{Caller: call.caller, Target: call.target, Effect: effect, Deadline: time.Now().Add(call.lockWait)}
		if effect != model.View {
			call.write.Reaction = call.reaction
		}
		if effect == model.View || call.anyKind {
			call.write.Needs = call.needs()
		}
		writer.Apply(call.ctx, &call.write)
		return call.write.Result.Err
	})
}

func replyLike(c *gin.Context) {
	result := &callOf(c).write.Result
	body := append(make(object, 0, 64), '{').flag("liked", result.Has(model.Like)).flag("changed", result.Changed)
	replyRaw(c, body.number("like_count", result.Counts[model.Like]).end())
}

func replyReaction(c *gin.Context) {
	call := callOf(c)
	result := &call.write.Result
	replyRaw(c, append(make(object, 0, 128), '{').flag("changed", result.Changed).reactions(&result.Snapshot, call.caller).end())
}

func replyView(c *gin.Context) {
	call := callOf(c)
	result := &call.write.Result
	replyRaw(c, call.appendTarget(make(object, 0, 256), &result.Snapshot).flag("counted", result.Changed).end())
}
