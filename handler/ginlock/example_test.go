package ginlock_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/handler/ginlock"
	"github.com/likelock/likelock/lock"
)

func Example() {
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer client.Close()
	locker := lock.New(client)
	defer locker.Close()

	perOrder := ginlock.New(locker, ginlock.Config{
		Key:     func(c *gin.Context) (string, error) { return "order:" + c.Param("id"), nil },
		Options: []lock.Option{lock.WithWait(2 * time.Second)},
	})
	router := gin.New()
	router.POST("/orders/:id/ship", perOrder, func(c *gin.Context) {
		c.String(http.StatusOK, "shipped order %s", c.Param("id"))
	})

	reply := httptest.NewRecorder()
	router.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/orders/42/ship", nil))
	fmt.Println(reply.Code, reply.Body)
	// Output: 200 shipped order 42
}
