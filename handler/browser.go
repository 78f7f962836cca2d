package handler

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/web"
	"github.com/likelock/likelock/repository"
)

// Demo is what the demo page needs besides the API.
type Demo struct {
	// Token signs a member's token, as an application's backend would.
	Token func(member string) (string, error)
	// Hammer sends a burst of likes to a board, and gives its figures.
	Hammer func(ctx context.Context, board string) (any, error)
}

// routeBrowser declares the like button, and the demo page if there is one.
func (h *handler) routeBrowser(engine *gin.Engine) {
	engine.GET("/like-button.js", gin.WrapH(web.Button()))
	if h.Demo == nil {
		return
	}
	engine.GET("/", gin.WrapH(web.Demo("index.html")))
	for _, name := range []string{"demo.css", "demo.js"} {
		engine.GET("/demo/"+name, gin.WrapH(web.Demo(name)))
	}
	engine.POST("/demo/token", h.allow(backendOnly), h.step(requireMember), h.step(h.demoToken))
	engine.POST("/demo/hammer/:id", h.allow(backendOnly), h.step(parseTarget(repository.Board)), h.step(h.demoHammer))
}

func (h *handler) demoToken(c *gin.Context, call *call) error {
	token, err := h.Demo.Token(call.member)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, gin.H{"token": token})
	return nil
}

func (h *handler) demoHammer(c *gin.Context, call *call) error {
	if _, err := h.service.Get(call.ctx, call.target, ""); err != nil {
		return err
	}
	figures, err := h.Demo.Hammer(call.ctx, call.target.ID)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, figures)
	return nil
}
