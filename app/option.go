package app

import (
	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler"
)

// Option changes a server in a way that no flag can, for dev and the benchmark.
type Option func(*handler.Config)

// WithLikeRoute replaces what follows authentication and parsing on PUT
// /boards/{id}/like. The handlers get the ids from handler.LikeOf.
func WithLikeRoute(handlers ...gin.HandlerFunc) Option {
	return func(config *handler.Config) { config.LikeRoute = handlers }
}

// WithoutLock leaves the lock in Redis out of every route.
func WithoutLock() Option {
	return func(config *handler.Config) { config.Locker = nil }
}

// WithDemo serves the demo page at /.
func WithDemo(demo handler.Demo) Option {
	return func(config *handler.Config) { config.Demo = &demo }
}
