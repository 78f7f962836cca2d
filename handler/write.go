package handler

import (
	"bytes"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/ginlock"
	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/service/commit"
	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// writeRoutes is the steps of a reaction or a view. Package likes makes their decisions.
type writeRoutes struct {
	writer *likes.Writer
	views  *likes.Views
}

// effect makes the request a write with this effect on the route's reaction. A view has Keep.
func effect(effect model.Effect) gin.HandlerFunc {
	return func(c *gin.Context) {
		call := callOf(c)
		call.write = likes.Request{
			Caller: call.caller, Target: call.target, Reaction: call.reaction, Effect: effect, Deadline: call.arrived.Add(call.lockWait),
		}
		if call.write.IsView() {
			call.write.Reaction, call.write.Extent = "", likes.LikesAndViews
		}
		if call.anyKind {
			call.write.Extent = likes.Everything
		}
	}
}

// viewOnce runs the rest of the route if the view counts, and otherwise answers
// it. net/http sends a reply this small only when the route returns, so a retry
// cannot arrive before the window of a failed view is closed again.
func (w writeRoutes) viewOnce(c *gin.Context, call *call) error {
	uncounted, err := w.views.Once(call.ctx, &call.write, func() error {
		c.Next()
		return call.err
	})
	switch {
	case call.err != nil:
		return nil // A later step has answered with that error.
	case uncounted != nil:
		c.Abort()
		replyView(c, call, *uncounted, false)
	}
	return err
}

// admit counts a write among those that the server holds, for the rest of the route.
func (w writeRoutes) admit(c *gin.Context) {
	target := callOf(c).target
	if err := w.writer.Admission.Enter(target); err != nil {
		fail(c, err)
		return
	}
	defer w.writer.Admission.Leave(target)
	c.Next()
}

// locked is the lock middleware. It runs the rest of a route under its target's redsync mutex.
func (w writeRoutes) locked(locker *lock.Locker) gin.HandlerFunc {
	underLock := ginlock.New(locker, ginlock.Config{
		Key:     func(c *gin.Context) (string, error) { return w.writer.LockKey(&callOf(c).write) },
		Options: w.writer.LockOptions(),
		OnError: func(c *gin.Context, err error) (proceed bool) {
			if err = w.writer.LockFailed(&callOf(c).write, err); err != nil {
				fail(c, err)
			}
			return err == nil
		},
	})
	return func(c *gin.Context) {
		if w.writer.NeedsLock(&callOf(c).write) {
			underLock(c)
		}
	}
}

// write makes the last step of a route, which answers with what respond makes of the result.
func (w writeRoutes) write(respond func(*gin.Context, *call, *commit.Result)) gin.HandlerFunc {
	return step(func(c *gin.Context, call *call) error {
		w.writer.Write(call.ctx, &call.write)
		result := &call.write.Result
		if result.Err == nil {
			respond(c, call, result)
		}
		return result.Err
	})
}

// replyLike and replyReaction are the most frequent replies, so they are written without reflection.
func replyLike(c *gin.Context, _ *call, result *commit.Result) {
	body := append(make([]byte, 0, 64), `{"liked":`...)
	body = append(strconv.AppendBool(body, result.Liked), `,"changed":`...)
	body = append(strconv.AppendBool(body, result.Changed), `,"like_count":`...)
	replyRaw(c, append(strconv.AppendInt(body, result.Likes, 10), '}'))
}

// A reaction's name has no character that JSON escapes.
func replyReaction(c *gin.Context, call *call, result *commit.Result) {
	body := append(make([]byte, 0, 128), `{"changed":`...)
	body = append(strconv.AppendBool(body, result.Changed), `,"reactions":{`...)
	for name, count := range result.Visible(call.caller) {
		body = append(append(append(body, '"'), name...), `":`...)
		body = append(strconv.AppendInt(body, count, 10), ',')
	}
	body = append(bytes.TrimSuffix(body, []byte(",")), `},"mine":[`...)
	for _, name := range result.AllMine() {
		body = append(append(append(body, '"'), name...), `",`...)
	}
	replyRaw(c, append(bytes.TrimSuffix(body, []byte(",")), `]}`...))
}

func replyCounted(c *gin.Context, call *call, result *commit.Result) {
	replyView(c, call, result.State, true)
}

func replyView(c *gin.Context, call *call, state model.State, counted bool) {
	if call.anyKind {
		target := newAnyTargetJSON(state, call.caller)
		target.Counted = &counted
		reply(c, http.StatusOK, target)
		return
	}
	board := newBoardJSON(state, call.caller.Member)
	board.Counted = &counted
	reply(c, http.StatusOK, board)
}
