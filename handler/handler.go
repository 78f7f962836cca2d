// Package handler is likelock's HTTP API. A write goes this way:
//
//	authenticate → parse → admit → lock → handler → service → unlock → reply
//
// It is not for other programs to import. Package ginlock is.
package handler

import (
	"log/slog"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

// Config is what the API depends on.
type Config struct {
	Access
	APIKeys    []string
	AutoCreate bool
	Mode       repository.Mode
	// ViewWindow and SearchWindow count a member once in that time. Zero is off.
	ViewWindow, SearchWindow time.Duration

	Keys                repository.Keys
	LockWait, LockLease time.Duration
	// NeedsRedis refuses durable writes while Redis is unreachable.
	NeedsRedis bool
	// Stopping ends the event streams when it is closed: a shutdown would wait for them.
	Stopping <-chan struct{}
	// Demo, unless nil, adds the demo page.
	Demo *Demo
	// OnReply, unless nil, is told of each finished request.
	OnReply func(Outcome)

	// The rest is for the benchmark. A nil Locker leaves the lock out. LikeRoute
	// replaces what follows parsing on PUT /boards/{id}/like: see LikeOf.
	Locker    *lock.Locker
	LikeRoute []gin.HandlerFunc
}

type handler struct {
	Config
	service *service.Service
	log     *slog.Logger
	// outageLog keeps an outage from logging once for each request.
	outageLog rate.Sometimes
	streams   streamCounts
}

// New returns the API.
func New(svc *service.Service, config Config, log *slog.Logger) *gin.Engine {
	h := &handler{Config: config, service: svc, log: log, outageLog: rate.Sometimes{Interval: time.Second}}

	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.HandleMethodNotAllowed = true
	engine.RedirectTrailingSlash = false
	// An id may hold %2F. Gin's own unescaping would also turn + into a space.
	engine.UseRawPath, engine.UnescapePathValues = true, false
	engine.ForwardedByClientIP = false
	engine.Use(h.begin)
	if len(h.Origins) > 0 {
		engine.Use(h.step(crossOrigin(h.Origins)))
	}
	engine.Use(h.limitHead)
	engine.NoRoute(h.step(noRoute))
	engine.NoMethod(h.step(noMethod))
	h.route(engine)
	return engine
}
