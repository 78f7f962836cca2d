package strategy

import (
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"

	"github.com/gin-gonic/gin"
)

const memberHeader = "X-Member-Id"

// errBusy means that a strategy gave up before it wrote anything.
var errBusy = errors.New("the board is busy")

// serveRival serves a rival's routes on a loopback port.
func serveRival(ctx context.Context, like []gin.HandlerFunc, db *database) (addr string, stop func() error, err error) {
	if err := db.prepare(ctx); err != nil {
		return "", nil, err
	}
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	board := engine.Group("/api/v1/boards/:id", requireKey)
	board.Group("", requireMember).PUT("/like", like...)
	board.GET("", readBoard(db))
	engine.GET("/api/v1/counts", requireKey, db.servePage)

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: engine, ReadHeaderTimeout: processTimeout}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	return listener.Addr().String(), func() error {
		closeErr := server.Close()
		if err := <-served; !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return closeErr
	}, nil
}

func requireKey(c *gin.Context) {
	if subtle.ConstantTimeCompare([]byte(c.GetHeader("Authorization")), []byte("Bearer "+APIKey)) != 1 {
		refuse(c, http.StatusUnauthorized, "unauthenticated", "send the API key as Authorization: Bearer <key>")
	}
}

func requireMember(c *gin.Context) {
	if c.GetHeader(memberHeader) == "" {
		refuse(c, http.StatusBadRequest, "invalid_request", "name the member in X-Member-ID")
	}
}

func refuse(c *gin.Context, status int, code, detail string) {
	c.AbortWithStatusJSON(status, gin.H{"code": code, "detail": detail})
}

// reply has the fields of likelock's reply to a like.
type reply struct {
	Liked   bool  `json:"liked"`
	Changed bool  `json:"changed"`
	Count   int64 `json:"like_count"`
}

// likeFunc records that a member likes a board.
type likeFunc func(ctx context.Context, board, member string) (reply, error)

func (like likeFunc) route() []gin.HandlerFunc { return []gin.HandlerFunc{like.handle} }

func (like likeFunc) handle(c *gin.Context) {
	// With a context that can be cancelled, the SQL driver would start a
	// goroutine for each statement, and the rivals would pay for it.
	r, err := like(context.Background(), c.Param("id"), c.GetHeader(memberHeader))
	switch {
	case errors.Is(err, errBusy):
		refuse(c, http.StatusServiceUnavailable, "lock_timeout", err.Error())
	case err != nil:
		refuse(c, http.StatusInternalServerError, "internal", err.Error())
	default:
		r.Liked = true
		c.JSON(http.StatusOK, r)
	}
}

// readBoard answers a read with one statement.
func readBoard(db *database) gin.HandlerFunc {
	return func(c *gin.Context) {
		count, err := db.count(context.Background(), c.Param("id"))
		if err != nil {
			refuse(c, http.StatusInternalServerError, "internal", err.Error())
			return
		}
		c.JSON(http.StatusOK, gin.H{"id": c.Param("id"), "like_count": count})
	}
}

// doNothing answers with as many bytes as a like does, and stores nothing.
func doNothing() []gin.HandlerFunc {
	body := []byte(`{"liked":false,"changed":false,"like_count":0}`)
	return []gin.HandlerFunc{func(c *gin.Context) { c.Data(http.StatusOK, "application/json", body) }}
}
