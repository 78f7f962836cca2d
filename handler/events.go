package handler

import (
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/model"
)

// heartbeatEvery keeps proxies from closing a quiet stream, and lets a client tell it from a dead one.
const heartbeatEvery = 15 * time.Second

// eventRoutes serves live counts as server-sent events.
type eventRoutes struct {
	live     *live.Poller
	stopping <-chan struct{}
}

// stream sends counts until the client leaves, its token expires or the server stops.
func (e *eventRoutes) stream(c *gin.Context, call *call) error {
	named, err := call.lookup()
	if err != nil {
		return err
	}
	if len(named.ids)+len(named.targets) == 0 {
		return model.InvalidError("name what to follow, as in ?board=1&comment=7&target=photo:5")
	}
	watch, present, err := e.live.Watch(call.ctx, live.Request{Caller: call.caller, IDs: named.ids, Targets: named.targets, Bytes: headBytes(c.Request)})
	if err != nil {
		return err
	}
	defer watch.Close()
	call.query, call.body = nil, nil // They would stay in memory as long as the stream.

	s := openStream(c, call.tokenExpires, e.stopping)
	defer s.close()
	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	s.send(present)
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case <-heartbeat.C:
			s.send(nil)
		case <-watch.Changed():
			if updates := watch.Take(); len(updates) > 0 {
				s.send(updates)
			}
		}
	}
}

func encodeEvent(update *live.Update) []byte {
	var (
		name string
		data object
	)
	switch {
	case update.State == nil:
		name, data = "deleted", object("{").text("id", update.ID).text("kind", string(update.Kind))
	case update.Detailed:
		name, data = "target", appendTarget(nil, update.State, update.Audience)
	default:
		name, data = string(update.Kind), appendBuiltIn(nil, update.State, "")
	}
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data.end())
}

// announceWrites is a step of every request. After one that may have changed the
// target in its path, it has the servers read that target for their streams.
func announceWrites(announcer *live.Announcer) gin.HandlerFunc {
	return func(c *gin.Context) {
		if c.Request.Method == http.MethodGet {
			return
		}
		c.Next()
		refused := c.Writer.Status()/100 == 4
		if target := callOf(c).target; target.ID != "" && !refused {
			announcer.Written(target)
		}
	}
}
