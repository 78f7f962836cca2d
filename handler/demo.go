package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/web"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// Demo is what the demo page needs besides the API.
type Demo struct {
	// Token signs a member's token, as an application's backend would.
	Token func(member string) (string, error)
	// Hammer starts a burst of likes of a board, unless one is under way. The burst outlives the request.
	Hammer func(board string)
	// Burst gives the state of the latest burst, for a reply.
	Burst func() any
}

// demoRoutes serves the demo page.
type demoRoutes struct {
	*Demo
	targets *targets.Service
}

func (d demoRoutes) route(engine *gin.Engine, backendOnly gin.HandlerFunc) {
	engine.GET("/", gin.WrapH(web.Demo("index.html")))
	for _, name := range []string{"demo.css", "demo.js", "page.js", "panels.js", "posts.js"} {
		engine.GET("/demo/"+name, gin.WrapH(web.Demo(name)))
	}
	engine.POST("/demo/token", backendOnly, step(requireMember), step(d.token))
	engine.POST("/demo/hammer/:id", backendOnly, step(parseTarget(model.Board)), step(d.hammer))
	engine.GET("/demo/hammer", backendOnly, step(d.burst))
}

func (d demoRoutes) token(c *gin.Context, call *call) error {
	token, err := d.Token(call.caller.Member)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, gin.H{"token": token})
	return nil
}

func (d demoRoutes) hammer(c *gin.Context, call *call) error {
	if _, err := d.targets.Get(call.ctx, call.target, call.caller, model.LikesPart); err != nil {
		return err
	}
	d.Hammer(call.target.ID)
	reply(c, http.StatusAccepted, d.Burst())
	return nil
}

func (d demoRoutes) burst(c *gin.Context, _ *call) error {
	reply(c, http.StatusOK, d.Burst())
	return nil
}
