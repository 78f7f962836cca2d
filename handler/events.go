package handler

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/model"
)

const (
	// maxCallerStreams is the most streams that a caller without the API key has on one server.
	maxCallerStreams = 10
	// heartbeatEvery keeps proxies from closing a quiet stream, and lets a client tell it from a dead one.
	heartbeatEvery = 15 * time.Second
)

// eventRoutes serves live counts as server-sent events.
type eventRoutes struct {
	live     *live.Poller
	stopping <-chan struct{}
	streams  streamCounts
}

// stream sends counts until the client leaves, its token expires or the server stops.
func (e *eventRoutes) stream(c *gin.Context, call *call) error {
	ids, err := call.lookupIDs()
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return model.InvalidError("name what to follow, as in ?board=1&comment=7")
	}
	if !call.caller.Backend {
		owner := streamOwner{member: call.caller.Member}
		if owner.member == "" {
			owner.address = call.caller.Address
		}
		if err := e.streams.enter(owner); err != nil {
			return err
		}
		defer e.streams.leave(owner)
	}
	watch, present, err := e.live.Watch(call.ctx, ids)
	if err != nil {
		return err
	}
	defer watch.Close()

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
	name, body := "deleted", any(gin.H{"kind": string(update.Kind), "id": update.ID})
	if update.State != nil {
		name, body = string(update.Kind), targetJSON(update.Kind, *update.State, "")
	}
	data, _ := json.Marshal(body) // Strings and integers cannot fail, and come out on one line.
	return fmt.Appendf(nil, "event: %s\ndata: %s\n\n", name, data)
}

// streamOwner is a token's member, or else an anonymous caller's address.
type streamOwner struct{ member, address string }

// streamCounts holds each caller without the API key to maxCallerStreams.
type streamCounts struct {
	mu   sync.Mutex
	open map[streamOwner]int
}

func (s *streamCounts) enter(owner streamOwner) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[owner] >= maxCallerStreams {
		return &problem{http.StatusTooManyRequests, "rate_limited",
			fmt.Sprintf("a caller may have at most %d event streams on one server; close one first", maxCallerStreams)}
	}
	if s.open == nil {
		s.open = map[streamOwner]int{}
	}
	s.open[owner]++
	return nil
}

func (s *streamCounts) leave(owner streamOwner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[owner]--; s.open[owner] == 0 {
		delete(s.open, owner)
	}
}
