package ginlock_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/handler/ginlock"
	"github.com/likelock/likelock/lock"
)

func TestRequestsForOneKeyRunOneAtATimeAcrossServers(t *testing.T) {
	s := newSite(t)
	var total atomic.Int64
	increment := func(c *gin.Context) {
		n := total.Load()
		time.Sleep(time.Millisecond)
		total.Store(n + 1)
		c.Status(http.StatusNoContent)
	}
	servers := []http.Handler{s.route(ginlock.Config{}, increment), s.route(ginlock.Config{}, increment)}
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() { assert.Equal(t, http.StatusNoContent, serve(servers[i%2], post(nil)).Code) })
	}
	wg.Wait()
	require.EqualValues(t, 100, total.Load())
}

func TestAHandlersGoroutinesTakeTurnsAtTheRoutesLock(t *testing.T) {
	locker := newSite(t).locker()
	var total atomic.Int64
	increment := func(ctx context.Context) error {
		n := total.Load()
		time.Sleep(time.Millisecond)
		total.Store(n + 1)
		return ctx.Err()
	}
	locked := ginlock.New(locker, ginlock.Config{Key: func(*gin.Context) (string, error) { return "k", nil }})
	router := gin.New()
	router.POST("/:key", locked, locked, func(c *gin.Context) {
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { assert.NoError(t, locker.Do(c.Request.Context(), "k", increment)) })
		}
		wg.Wait()
	})
	require.Equal(t, http.StatusOK, serve(router, post(nil)).Code)
	require.EqualValues(t, 20, total.Load())
}

func TestBodyIsReadBeforeTheLockAndReachesKeyAndHandler(t *testing.T) {
	s := newSite(t)
	cfg := ginlock.Config{Key: func(c *gin.Context) (string, error) {
		key, err := c.GetRawData()
		return string(key), err
	}}
	server := s.route(cfg, func(c *gin.Context) {
		assert.True(t, s.locked())
		_, _ = io.Copy(c.Writer, c.Request.Body)
	})
	body := readerFunc(func(p []byte) (int, error) {
		assert.False(t, s.locked(), "the body was read under the lock")
		return copy(p, "k"), io.EOF
	})
	require.Equal(t, "k", serve(server, post(body)).Body.String())
}

func TestRefusedRequestGetsItsProblemAndNeverRuns(t *testing.T) {
	t.Parallel()
	once := []lock.Option{lock.WithWait(0)}
	key := func(key string, err error) func(*gin.Context) (string, error) {
		return func(*gin.Context) (string, error) { return key, err }
	}
	for name, tc := range map[string]struct {
		cfg     ginlock.Config
		body    io.Reader
		prepare func(*site)
		status  int
		detail  string
	}{
		"long body":    {cfg: ginlock.Config{MaxBody: 3}, body: strings.NewReader("four"), status: 413, detail: "3 bytes"},
		"endless body": {body: readerFunc(func(p []byte) (int, error) { return len(p), nil }), status: 413, detail: "1048576"},
		"broken body":  {body: iotest.ErrReader(io.ErrUnexpectedEOF), status: 400, detail: "unexpected EOF"},
		"key fails":    {cfg: ginlock.Config{Key: key("", errors.New("no id"))}, status: 400, detail: "no id"},
		"empty key":    {cfg: ginlock.Config{Key: key("", nil)}, status: 400, detail: "empty lock key"},
		"busy":         {cfg: ginlock.Config{Options: once}, prepare: (*site).occupy, status: 503, detail: "busy"},
		"no Redis":     {cfg: ginlock.Config{Options: once}, prepare: func(s *site) { s.server.Kill() }, status: 503},
		"bad option":   {cfg: ginlock.Config{Options: []lock.Option{lock.WithLease(0)}}, status: 500},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if tc.prepare != nil {
				tc.prepare(s)
			}
			got := serve(s.route(tc.cfg, func(*gin.Context) { t.Error("the handler ran") }), post(tc.body))
			require.Equal(t, tc.status, got.Code)
			require.Equal(t, "application/problem+json", got.Header().Get("Content-Type"))
			require.Equal(t, tc.status == 503, got.Header().Get("Retry-After") != "")
			require.Contains(t, got.Body.String(), tc.detail)
			require.NotContains(t, got.Body.String(), s.server.Addr())
		})
	}
}

func TestOnErrorDecidesWhetherTheRouteRunsUnlocked(t *testing.T) {
	s := newSite(t)
	s.occupy()
	for proceed, status := range map[bool]int{true: http.StatusCreated, false: http.StatusConflict} {
		ran := false
		cfg := ginlock.Config{Options: []lock.Option{lock.WithWait(0)}, OnError: func(c *gin.Context, err error) bool {
			assert.ErrorIs(t, err, lock.ErrTimeout)
			c.Status(http.StatusConflict)
			return proceed
		}}
		got := serve(s.route(cfg, func(c *gin.Context) { ran = true; c.Status(http.StatusCreated) }), post(nil))
		require.Equal(t, proceed, ran)
		require.Equal(t, status, got.Code)
		require.True(t, s.locked(), "a request without the lock released it")
	}
}

func TestPanicReleasesTheLockAndDropsTheHalfMadeReply(t *testing.T) {
	s := newSite(t)
	got := serve(s.route(ginlock.Config{}, func(c *gin.Context) {
		c.String(http.StatusOK, "all is w")
		panic("boom")
	}), post(nil))
	require.Equal(t, http.StatusInternalServerError, got.Code)
	require.Empty(t, got.Body.String())
	require.False(t, s.locked())
}

func TestCauseTellsALostLockFromAClientThatLeft(t *testing.T) {
	s := newSite(t)
	causeAfter := func(request *http.Request, event func()) (cause error) {
		serve(s.route(ginlock.Config{}, func(c *gin.Context) {
			event()
			<-c.Request.Context().Done()
			cause = context.Cause(c.Request.Context())
		}), request)
		return cause
	}
	ctx, leave := context.WithCancel(t.Context())
	require.Equal(t, context.Canceled, causeAfter(post(nil).WithContext(ctx), leave))
	require.False(t, s.locked())
	require.ErrorIs(t, causeAfter(post(nil), func() { s.redis.FlushAll(t.Context()) }), lock.ErrLost)
}

func TestEarlierMiddlewareGetsItsContextBackAndSeesALoss(t *testing.T) {
	s := newSite(t)
	var ctxErr, reported error
	s.before = func(c *gin.Context) {
		c.Next()
		ctxErr, reported = c.Request.Context().Err(), c.Errors.Last()
	}
	got := serve(s.route(ginlock.Config{}, func(c *gin.Context) {
		s.redis.FlushAll(t.Context())
		c.String(http.StatusOK, "done")
	}), post(nil))
	require.Equal(t, "done", got.Body.String())
	require.NoError(t, ctxErr)
	require.ErrorIs(t, reported, lock.ErrLost)
}

func TestNewRefusesAConfigWithoutAKey(t *testing.T) {
	require.Panics(t, func() { ginlock.New(newSite(t).locker(), ginlock.Config{}) })
}

func post(body io.Reader) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/k", body)
}

func serve(server http.Handler, request *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	server.ServeHTTP(recorder, request)
	return recorder
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
