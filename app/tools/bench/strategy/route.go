package strategy

import (
	"context"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler"
)

// errBusy means that a strategy gave up before it wrote anything.
var errBusy = errors.New("the board is busy")

// reply has the shape of the real route's.
type reply struct {
	Liked   bool  `json:"liked"`
	Changed bool  `json:"changed"`
	Count   int64 `json:"like_count"`
}

// liker records that a member likes a board.
type liker func(ctx context.Context, board, member string) (reply, error)

func (like liker) route() []gin.HandlerFunc { return []gin.HandlerFunc{like.handle} }

func (like liker) handle(c *gin.Context) {
	board, member := handler.LikeOf(c)
	// With a context that can be cancelled, the SQL driver would start a
	// goroutine for each statement, and the rivals would pay for it.
	r, err := like(context.Background(), board, member)
	switch {
	case errors.Is(err, errBusy):
		c.JSON(http.StatusServiceUnavailable, gin.H{"code": "lock_timeout", "detail": err.Error()})
	case err != nil:
		c.JSON(http.StatusInternalServerError, gin.H{"code": "internal", "detail": err.Error()})
	default:
		r.Liked = true
		c.JSON(http.StatusOK, r)
	}
}

// doNothing answers with as many bytes as a like does, and stores nothing.
func doNothing() []gin.HandlerFunc {
	body := []byte(`{"liked":false,"changed":false,"like_count":0}`)
	return []gin.HandlerFunc{func(c *gin.Context) { c.Data(http.StatusOK, "application/json", body) }}
}
