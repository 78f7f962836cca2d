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
	"github.com/likelock/likelock/service/relay"
)

// writeRoutes is the steps of a reaction or a view. Packages likes and relay make their decisions.
type writeRoutes struct {
	writer *likes.Writer
	views  *likes.Views
	relay  *relay.Relay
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

// locked is the lock middleware. It runs the rest of a route under its target's redsync mutex,
// unless the server that holds that mutex has made the write.
func (w writeRoutes) locked(locker *lock.Locker) gin.HandlerFunc {
	underLock := func(more ...lock.Option) gin.HandlerFunc {
		return ginlock.New(locker, ginlock.Config{
			Key:     func(c *gin.Context) (string, error) { return callOf(c).turn.LockKey(), nil },
			Options: w.relay.LockOptions(more...),
			OnError: func(c *gin.Context, err error) (proceed bool) {
				callOf(c).lockErr = err
				return true // The turn decides what follows.
			},
		})
	}
	usual := underLock()
	return step(func(c *gin.Context, call *call) error {
		call.turn = w.relay.Begin(&call.write)
		defer call.turn.End()
		err := call.turn.Await(call.ctx, func(more ...lock.Option) error {
			if call.lockErr = nil; len(more) == 0 {
				usual(c)
			} else {
				underLock(more...)(c)
			}
			return call.lockErr
		}, &call.write)
		if err == nil {
			c.Next() // It does nothing if the rest of the route has run under the lock.
		}
		return err
	})
}

// write makes the last step of a route, which answers with what respond makes of the result.
func (w writeRoutes) write(respond func(*gin.Context, *call, *commit.Result)) gin.HandlerFunc {
	return step(func(c *gin.Context, call *call) error {
		call.turn.Write(call.ctx, &call.write)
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
