package handler

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gin-contrib/cors"
	"github.com/gin-gonic/gin"
)

// preflightLife is the longest that Chromium keeps the answer to a preflight.
const preflightLife = 2 * time.Hour

var varyOrigin = []string{"Origin"}

// crossOrigin lets pages of the listed origins read every reply, errors too, and answers their preflights.
//
// A request from another origin is served without the headers, so its browser
// withholds the reply. Refusing it would guard nothing, as no cookie is a
// credential here, and would shut out a site's own pages behind a proxy that rewrites Host.
func crossOrigin(origins []string) stepFunc {
	everyone := slices.Contains(origins, "*")
	config := cors.Config{
		AllowAllOrigins: everyone,
		AllowMethods:    []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete},
		AllowHeaders:    []string{"Authorization", "Content-Type", "X-Member-ID", "X-Request-ID", "Cache-Control", "Last-Event-ID"},
		ExposeHeaders:   []string{"Retry-After", "X-Request-ID"},
		MaxAge:          preflightLife,
	}
	allowed := func(origin string) bool { return everyone || slices.Contains(origins, origin) }
	if !everyone {
		config.AllowOriginFunc = allowed
	}
	apply := cors.New(config)

	return func(c *gin.Context, _ *call) error {
		c.Writer.Header()["Vary"] = varyOrigin
		switch origin := c.Request.Header["Origin"]; {
		case len(origin) == 0:
		case allowed(origin[0]):
			apply(c)
		case c.Request.Method == http.MethodOptions:
			return forbidden(fmt.Sprintf("the origin %.200q is not listed in --cors-origin", origin[0]))
		}
		return nil
	}
}
