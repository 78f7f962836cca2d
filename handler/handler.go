// Package handler is likelock's HTTP API. It reads requests, calls the services,
// and writes their results or errors as replies. routes.go lists every route as
// a row of steps. A write goes this way:
//
//	authenticate → parse → admit → lock → commit → unlock → reply
//
// The lock middleware in write.go covers the steps from admit to unlock, through package write.
//
// It is not for other programs to import. Package ginlock is a lock
// middleware for their own routes, and the server does not use it.
package handler

import (
	"context"
	"log/slog"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/ranking"
	"github.com/likelock/likelock/service/search"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/write"
)

// Services is what the routes call.
type Services struct {
	Writer    *write.Writer
	Targets   *targets.Service
	Kinds     *targets.Kinds
	Moderator *moderation.Moderator
	Bans      *moderation.Bans

	Feed           *feed.Feed
	TargetRankings *ranking.Reader

	Searches *search.Service
	Rankings *search.Rankings
	Live     *live.Poller
	// Announcer is told of every write to a target.
	Announcer *live.Announcer
	// Ready returns nil if the server can take likes, and otherwise the reason.
	Ready func(context.Context) error
}

// Config is the settings of the API.
type Config struct {
	AccessRules
	// LockWait is how long a write waits for its target.
	LockWait time.Duration
	// Stopping ends the event streams when it is closed. A shutdown would otherwise wait for them.
	Stopping <-chan struct{}
	// Demo, unless nil, adds the demo page.
	Demo *Demo
	// OnReply, unless nil, is told of each finished request, and of each write of a batch.
	OnReply func(Outcome)
}

// New returns the API.
func New(services Services, config Config, log *slog.Logger) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.HandleMethodNotAllowed = true
	engine.RedirectTrailingSlash = false
	// An id may hold %2F. Gin's own unescaping would also turn + into a space.
	engine.UseRawPath, engine.UnescapePathValues = true, false
	engine.ForwardedByClientIP = false
	engine.Use(begin(config.LockWait, newObserver(config.OnReply, log)))
	if len(config.Origins) > 0 {
		engine.Use(step(crossOrigin(config.Origins)))
	}
	engine.Use(limitHead)
	engine.Use(announceWrites(services.Announcer))
	engine.NoRoute(step(noRoute))
	engine.NoMethod(step(noMethod))
	route(engine, services, config)
	return engine
}
