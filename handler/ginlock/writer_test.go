package ginlock_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/handler/ginlock"
)

// A watchedSocket fails the test if it is written to under the lock.
type watchedSocket struct {
	*httptest.ResponseRecorder
	site *site
}

func (w watchedSocket) WriteHeader(status int) {
	assert.False(w.site.t, w.site.locked(), "the reply began under the lock")
	w.ResponseRecorder.WriteHeader(status)
}

func TestReplyIsSentAfterTheReleaseJustAsGinWouldSendIt(t *testing.T) {
	s := newSite(t)
	for name, write := range map[string]gin.HandlerFunc{
		"nothing":     func(*gin.Context) {},
		"status only": func(c *gin.Context) { c.Status(http.StatusAccepted) },
		"abort":       func(c *gin.Context) { c.AbortWithStatus(http.StatusForbidden) },
		"JSON":        func(c *gin.Context) { c.JSON(http.StatusCreated, gin.H{"liked": true}) },
		"large":       func(c *gin.Context) { _, _ = c.Writer.WriteString(strings.Repeat("x", 1<<20)) },
		"late status": func(c *gin.Context) { c.String(http.StatusOK, "ok"); c.Status(http.StatusTeapot) },
		"flush":       func(c *gin.Context) { c.Writer.Flush(); c.Status(http.StatusTeapot) },
	} {
		var seen [][]any
		handler := func(c *gin.Context) {
			write(c)
			seen = append(seen, []any{c.Writer.Status(), c.Writer.Size(), c.Writer.Written()})
		}
		plain := gin.New()
		plain.POST("/k", handler)
		want, got := serve(plain, post(nil)), httptest.NewRecorder()
		s.route(ginlock.Config{}, handler).ServeHTTP(watchedSocket{got, s}, post(nil))

		require.Equal(t, seen[0], seen[1], name)
		require.Equal(t, want.Code, got.Code, name)
		require.Equal(t, want.Header(), got.Header(), name)
		require.Equal(t, want.Body.String(), got.Body.String(), name)
	}
}

func TestLockedRouteCannotTakeOverTheConnection(t *testing.T) {
	var err error
	serve(newSite(t).route(ginlock.Config{}, func(c *gin.Context) { _, _, err = c.Writer.Hijack() }), post(nil))
	require.ErrorIs(t, err, http.ErrNotSupported)
}
