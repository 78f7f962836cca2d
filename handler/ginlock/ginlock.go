// Package ginlock is Gin middleware that runs the rest of a route under a distributed
// lock from package [lock], with a key built from the request.
//
// A slow client holds no lock: the request's body is read before the lock is taken, and
// the reply is kept in memory until it is released. So a locked route cannot stream its
// reply or take over the connection.
package ginlock

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/lock"
)

const defaultMaxBody = 1 << 20

// Config declares a route's lock.
type Config struct {
	// Key returns the lock's key for a request. It is required. It may read the body,
	// which the handler still gets whole.
	Key func(*gin.Context) (string, error)

	// Options are applied to each acquire, after the Locker's own.
	Options []lock.Option

	// MaxBody is the largest request body, in bytes. Zero means 1 MiB.
	MaxBody int64

	// OnError is called when a request gets no lock, with an [*http.MaxBytesError], an
	// error in reading the body, Key's error or that of [lock.Locker.Acquire]. It either
	// writes the reply and returns false, or returns true to run the route unlocked.
	//
	// If it is nil, the reply is application/problem+json: 413 for a body that is too
	// large, 400 for one that cannot be read or for Key's error, 503 with Retry-After for a
	// busy lock, an unavailable Redis or an ended context, and 500 for bad Options.
	OnError func(c *gin.Context, err error) (proceed bool)
}

// New returns the middleware. It panics if locker or cfg.Key is nil, or cfg.MaxBody is
// negative.
//
// Handlers after it find the lock's context in c.Request.Context(). Goroutines that acquire
// the same key with it take turns, as [lock.Locker.Acquire] describes. If that context ends,
// [context.Cause] matches [lock.ErrLost] when the lock was lost, and is otherwise the
// request's own cause, such as [context.Canceled] for a client that went away. The
// handler's reply is sent either way, and an error of the release is added to c.Errors.
func New(locker *lock.Locker, cfg Config) gin.HandlerFunc {
	if locker == nil || cfg.Key == nil || cfg.MaxBody < 0 {
		panic("ginlock: New needs a locker, a Config.Key, and a Config.MaxBody that is not negative")
	}
	if cfg.MaxBody == 0 {
		cfg.MaxBody = defaultMaxBody
	}
	return func(c *gin.Context) {
		key, err := cfg.readKey(c)
		if err != nil {
			cfg.handleError(c, err, http.StatusBadRequest)
			return
		}
		held, err := locker.Acquire(c.Request.Context(), key, cfg.Options...)
		if err != nil {
			cfg.handleError(c, err, http.StatusInternalServerError)
			return
		}
		reply := newBufferedWriter(c.Writer)
		runLocked(c, held, reply)
		if err := reply.send(); err != nil {
			_ = c.Error(err)
		}
	}
}

// runLocked runs the rest of the chain. On a panic, what it wrote is never sent, which
// leaves the recovery middleware free to answer.
func runLocked(c *gin.Context, held *lock.Lock, reply *bufferedWriter) {
	request, writer := c.Request, c.Writer
	defer func() {
		request.MultipartForm = c.Request.MultipartForm // so that net/http removes its temporary files
		// Earlier middleware gets back a context that the release has not ended.
		c.Request, c.Writer = request, writer
		if err := held.Release(); err != nil {
			_ = c.Error(err)
		}
	}()
	c.Request, c.Writer = request.WithContext(held.Context()), reply
	c.Next()
}

// readKey reads the whole body into memory, and then builds the key.
func (cfg *Config) readKey(c *gin.Context) (string, error) {
	r := c.Request
	if r.Body != nil && r.Body != http.NoBody {
		if r.ContentLength > cfg.MaxBody {
			return "", &http.MaxBytesError{Limit: cfg.MaxBody}
		}
		r.Body = http.MaxBytesReader(c.Writer, r.Body, cfg.MaxBody)
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return "", fmt.Errorf("read the request body: %w", err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		defer func() { c.Request.Body = io.NopCloser(bytes.NewReader(body)) }()
	}
	key, err := cfg.Key(c)
	if err == nil && key == "" {
		err = errors.New("the request gives an empty lock key")
	}
	return key, err
}

// handleError answers a request that did not get the lock, or leaves that to OnError. It must
// abort the chain, or Gin would run the handler without the lock.
func (cfg *Config) handleError(c *gin.Context, err error, status int) {
	if cfg.OnError != nil {
		if !cfg.OnError(c, err) {
			c.Abort()
		}
		return
	}
	_ = c.Error(err)
	// Show the error's text only when the request is at fault. Other errors may contain
	// Redis's address.
	detail := "the lock could not be taken"
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		status, detail = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d bytes", tooLarge.Limit)
	case status == http.StatusBadRequest:
		detail = err.Error()
	case errors.Is(err, lock.ErrTimeout):
		status, detail = http.StatusServiceUnavailable, "the lock was busy for too long"
	case errors.Is(err, lock.ErrUnavailable), errors.Is(err, lock.ErrLost),
		errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		status = http.StatusServiceUnavailable
	}
	if status == http.StatusServiceUnavailable {
		c.Header("Retry-After", "1")
	}
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(status, gin.H{"title": http.StatusText(status), "status": status, "detail": detail})
}
