package handler

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/live"
)

const (
	// streamWriteLimit is how long one write may wait for a client that is not
	// reading, and streamEndLimit the same once the stream is to end.
	streamWriteLimit = 10 * time.Second
	streamEndLimit   = 500 * time.Millisecond
)

// stream is a reply of server-sent events.
type stream struct {
	// ctx ends when the stream is to end.
	ctx     context.Context
	cancel  context.CancelFunc
	writer  http.ResponseWriter
	control *http.ResponseController
	ending  sync.WaitGroup
}

// openStream starts a stream that ends at expires, unless that is zero, or when stopping is closed.
func openStream(c *gin.Context, expires time.Time, stopping <-chan struct{}) *stream {
	header := c.Writer.Header()
	header["Cache-Control"] = noStore
	header.Set("Content-Type", "text/event-stream")
	header.Set("X-Accel-Buffering", "no") // nginx would hold events back.

	s := &stream{writer: c.Writer, control: http.NewResponseController(c.Writer)}
	if expires.IsZero() {
		s.ctx, s.cancel = context.WithCancel(c.Request.Context())
	} else {
		s.ctx, s.cancel = context.WithDeadline(c.Request.Context(), expires)
	}
	s.ending.Go(func() {
		select {
		case <-stopping:
			s.cancel()
		case <-s.ctx.Done():
		}
		// This frees a write that is stuck, and leaves a healthy reader the time for a clean end.
		s.allow(streamEndLimit)
	})
	return s
}

// allow gives writes this much time from now, in place of the server's limit for a whole reply.
func (s *stream) allow(limit time.Duration) {
	if s.control.SetWriteDeadline(time.Now().Add(limit)) != nil {
		s.cancel()
	}
}

// send writes an event for each update, or a heartbeat if there is none. A failure ends the stream.
func (s *stream) send(updates []*live.Update) {
	// In this order, the longer limit can never replace the one for the end and then be used.
	if s.allow(streamWriteLimit); s.ctx.Err() != nil {
		return
	}
	// The writer keeps its first error, and net/http then ends the request's context.
	if len(updates) == 0 {
		_, _ = s.writer.Write([]byte(":\n\n"))
	}
	for _, update := range updates {
		_, _ = s.writer.Write(update.Encoded(encodeEvent))
	}
	_ = s.control.Flush()
}

func (s *stream) close() {
	s.cancel()
	s.ending.Wait()
	s.allow(streamEndLimit)
}
