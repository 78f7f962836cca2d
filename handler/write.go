package handler

import (
	"bytes"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/write"
)

// locked is the lock middleware. It takes the request's reaction or view through its target's redsync
// mutex and the commit, and leaves the result in the call. The step that replies runs after the
// release, so a slow client holds no lock.
func locked(writer *write.Writer, effect model.Effect) gin.HandlerFunc {
	return step(func(_ *gin.Context, call *call) error {
		call.write = model.Write{Caller: call.caller, Target: call.target, Effect: effect, Deadline: call.arrived.Add(call.lockWait)}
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

// replyLike and replyReaction are the most frequent replies, so they are written without reflection.
func replyLike(c *gin.Context) {
	result := &callOf(c).write.Result
	body := append(make([]byte, 0, 64), `{"liked":`...)
	body = append(strconv.AppendBool(body, result.Has(model.Like)), `,"changed":`...)
	body = append(strconv.AppendBool(body, result.Changed), `,"like_count":`...)
	replyRaw(c, append(strconv.AppendInt(body, result.Counts[model.Like], 10), '}'))
}

// A reaction's name has no character that JSON escapes.
func replyReaction(c *gin.Context) {
	call := callOf(c)
	result := &call.write.Result
	body := append(make([]byte, 0, 128), `{"changed":`...)
	body = append(strconv.AppendBool(body, result.Changed), `,"score":`...)
	body = append(strconv.AppendInt(body, result.Score(), 10), `,"reactions":{`...)
	for name, count := range result.Visible(call.caller) {
		body = append(append(append(body, '"'), name...), `":`...)
		body = append(strconv.AppendInt(body, count, 10), ',')
	}
	body = append(bytes.TrimSuffix(body, []byte(",")), `},"mine":[`...)
	for _, name := range result.Mine {
		body = append(append(append(body, '"'), name...), `",`...)
	}
	replyRaw(c, append(bytes.TrimSuffix(body, []byte(",")), `]}`...))
}

func replyView(c *gin.Context) {
	call := callOf(c)
	result := &call.write.Result
	if call.anyKind {
		target := newTargetJSON(&result.Snapshot, call.caller)
		target.Counted = new(result.Changed)
		reply(c, http.StatusOK, target)
		return
	}
	board := newBoardJSON(&result.Snapshot, call.caller.Member)
	board.Counted = new(result.Changed)
	reply(c, http.StatusOK, board)
}
