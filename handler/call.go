package handler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
)

const (
	// MaxHeadBytes bounds the request line and headers together.
	MaxHeadBytes = 256 << 10
	// MaxParameters bounds a query, whose parsed form can take twenty times the memory of its text.
	MaxParameters = 1000
)

// bodyLimit is the largest body that a route takes, in bytes, from a caller with the API key and from any other.
type bodyLimit struct{ backend, others int }

// smallBody is the limit of most routes.
var smallBody = bodyLimit{backend: 64 << 10, others: 64 << 10}

// call is what is known about a request so far. Each step adds to it. It is used
// again for another request, so nothing may keep it after the route has returned.
type call struct {
	// ctx ends when the client goes away.
	ctx     context.Context
	arrived time.Time
	// lockWait is how long a write waits for its target.
	lockWait time.Duration
	observer *observer

	// id is the request id.
	id string
	// err is what the request failed with, and code is that of its problem reply.
	err  error
	code string

	query  url.Values
	body   []byte
	caller model.Caller
	// tokenExpires is when the caller's token ends, and zero if it has none.
	tokenExpires time.Time
	target       model.Target
	// reaction is the one that the route names. anyKind says that the route is for targets of any kind.
	reaction string
	anyKind  bool
	keyword  search.Keyword
	write    model.Write
}

func (call *call) hasToken() bool { return !call.tokenExpires.IsZero() }

type callKey struct{}

// calls saves each request two large allocations: its call, and the map in which Gin keeps that.
var calls = sync.Pool{New: func() any { return map[any]any{callKey{}: new(call)} }}

func callOf(c *gin.Context) *call { return c.Keys[callKey{}].(*call) }

// stepFunc is one step of a route. An error ends the request with its problem reply.
type stepFunc func(*gin.Context, *call) error

func step(fn stepFunc) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := fn(c, callOf(c)); err != nil {
			fail(c, err)
		}
	}
}

// begin is the first step of every request.
func begin(lockWait time.Duration, observer *observer) gin.HandlerFunc {
	return func(c *gin.Context) {
		keys, _ := calls.Get().(map[any]any)
		c.Keys = keys
		current := callOf(c)
		*current = call{ctx: c.Request.Context(), arrived: time.Now(), lockWait: lockWait, observer: observer, id: requestID(c.Request)}
		c.Writer.Header()[requestIDHeader] = []string{current.id}
		defer func() {
			if cause := recover(); cause != nil {
				fail(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
			observer.finished(c, current)
			*current, c.Keys = call{}, nil
			calls.Put(keys)
		}()
		c.Next()
	}
}

// limitHead refuses a request whose headers are too large. net/http's own limit
// is set higher, because its refusal is not a problem reply.
func limitHead(c *gin.Context) {
	if headBytes(c.Request) > MaxHeadBytes {
		fail(c, tooLarge("the request line and headers", MaxHeadBytes))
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
func (call *call) read(c *gin.Context, body bodyLimit) (err error) {
	r := c.Request
	if r.URL.RawQuery != "" {
		if strings.Count(r.URL.RawQuery, "&") >= MaxParameters {
			return model.Invalidf("the query may have at most %d parameters", MaxParameters)
		}
		if call.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
			return model.Invalidf("the query cannot be read: %v", err)
		}
	}
	if r.Body == http.NoBody {
		return nil
	}
	limit := body.others
	if call.caller.Backend {
		limit = body.backend
	}
	if r.ContentLength <= int64(limit) {
		call.body, err = io.ReadAll(http.MaxBytesReader(c.Writer, r.Body, int64(limit)))
	}
	switch {
	case r.ContentLength > int64(limit) || errors.As(err, new(*http.MaxBytesError)):
		c.Header("Connection", "close")
		return tooLarge("the body", limit)
	case err != nil:
		return model.InvalidError("the body was cut short, or sent too slowly")
	}
	// net/http watches the original body to finish the request, so it keeps its own Request.
	c.Request = r.WithContext(r.Context())
	c.Request.Body = http.NoBody
	return nil
}
