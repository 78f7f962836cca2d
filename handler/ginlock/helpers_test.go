package ginlock_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
	"github.com/likelock/likelock/handler/ginlock"
	"github.com/likelock/likelock/lock"
)

func TestMain(m *testing.M) {
	gin.SetMode(gin.TestMode)
	stacktest.RunExamples(m)
}

// A site is a Redis of the test's own. Each of its routes stands for a server.
type site struct {
	t      *testing.T
	server *stack.Redis
	redis  *redis.Client
	before gin.HandlerFunc
}

func newSite(t *testing.T) *site {
	t.Parallel()
	server := stacktest.Redis(t)
	return &site{t: t, server: server, redis: stacktest.RedisClient(t, server), before: func(*gin.Context) {}}
}

func (s *site) locker() *lock.Locker {
	locker := lock.New(s.redis, lock.WithWait(time.Minute), lock.WithLease(6*time.Second))
	s.t.Cleanup(locker.Close)
	return locker
}

// route serves POST /:key, by default under the lock of that name.
func (s *site) route(cfg ginlock.Config, handler gin.HandlerFunc) http.Handler {
	if cfg.Key == nil {
		cfg.Key = func(c *gin.Context) (string, error) { return c.Param("key"), nil }
	}
	router := gin.New()
	router.POST("/:key", gin.RecoveryWithWriter(io.Discard), s.before, ginlock.New(s.locker(), cfg), handler)
	return router
}

func (s *site) occupy() {
	_, err := s.locker().Acquire(s.t.Context(), "k")
	require.NoError(s.t, err)
}

func (s *site) locked() bool {
	return s.redis.Exists(s.t.Context(), "k").Val() == 1
}
