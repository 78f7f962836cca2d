package handler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime/debug"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

const (
	// MaxHeadBytes bounds the request line and headers together.
	MaxHeadBytes = 256 << 10
	maxBodyBytes = 64 << 10
)

// call is what is known about a request so far. Each step adds to it.
type call struct {
	// ctx ends when the client goes away, and not when the lock is lost:
	// correctness does not rest on the lock, so an admitted write goes on.
	ctx     context.Context
	arrived time.Time
	// deadline is when a write stops waiting for its target.
	deadline time.Time

	// id is the request id, as the value of its header.
	id [1]string
	// code is that of the problem, if one was sent.
	code string

	query  url.Values
	body   []byte
	caller caller
	// member is empty if the request names none.
	member  string
	target  repository.Target
	keyword service.Keyword
}

type callKey struct{}

func callOf(c *gin.Context) *call { return c.MustGet(callKey{}).(*call) }

// stepFunc is one step of a route. An error ends the request with its problem reply.
type stepFunc func(*gin.Context, *call) error

func (h *handler) step(fn stepFunc) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := fn(c, callOf(c)); err != nil {
			h.fail(c, err)
		}
	}
}

// begin is the first step of every request.
func (h *handler) begin(c *gin.Context) {
	now := time.Now()
	call := &call{ctx: c.Request.Context(), arrived: now, deadline: now.Add(h.LockWait), id: [1]string{requestID(c.Request)}}
	c.Set(callKey{}, call)
	c.Writer.Header()[requestIDHeader] = call.id[:]
	defer func() {
		if cause := recover(); cause != nil {
			h.fail(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		h.observe(c, call)
	}()
	c.Next()
}

// limitHead stands in for net/http's own refusal, which is not a problem reply, and so has a higher limit.
func (h *handler) limitHead(c *gin.Context) {
	if headBytes(c.Request) > MaxHeadBytes {
		h.fail(c, tooLarge("the request line and headers", MaxHeadBytes))
	}
}

func headBytes(r *http.Request) int {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return size
}

// read takes in the query and the whole body, so that nothing after it waits for the client.
func (call *call) read(c *gin.Context) (err error) {
	r := c.Request
	if r.URL.RawQuery != "" {
		if call.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
			return service.Invalidf("the query cannot be read: %v", err)
		}
	}
	if r.Body == http.NoBody {
		return nil
	}
	if r.ContentLength <= maxBodyBytes {
		call.body, err = io.ReadAll(http.MaxBytesReader(c.Writer, r.Body, maxBodyBytes))
	}
	switch {
	case r.ContentLength > maxBodyBytes || errors.As(err, new(*http.MaxBytesError)):
		c.Header("Connection", "close")
		return tooLarge("the body", maxBodyBytes)
	case err != nil:
		return service.InvalidError("the body was cut short, or sent too slowly")
	}
	// net/http watches the original body to finish the request, so it keeps its own Request.
	c.Request = r.WithContext(r.Context())
	c.Request.Body = http.NoBody
	return nil
}
