package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
)

// route declares every route, with who may call it and which lock it takes.
func (h *handler) route(engine *gin.Engine) {
	engine.GET("/healthz", h.step(healthy))
	engine.GET("/readyz", h.step(h.ready))
	engine.GET("/openapi.yaml", describe)
	h.routeBrowser(engine)

	api := func(method, path string, mark mark, steps ...gin.HandlerFunc) {
		engine.Handle(method, "/api/v1"+path, append([]gin.HandlerFunc{h.allow(mark)}, steps...)...)
	}
	do, member := h.step, h.step(requireMember)
	likeLock, viewLock := h.locked(h.Mode.LikesBuffered), h.locked(h.Mode.ViewsBuffered)

	for _, kind := range repository.Kinds() {
		path, target := "/"+kind.String()+"s/:id", do(parseTarget(kind))
		like := []gin.HandlerFunc{target, member, h.admit, likeLock, do(h.like(repository.Like))}
		if kind == repository.Board && h.LikeRoute != nil {
			like = append(like[:2], h.LikeRoute...)
		}
		api("PUT", path, backendOnly, target, do(h.put))
		api("GET", path, markReads, target, do(h.get))
		api("DELETE", path, backendOnly, target, do(h.delete))
		api("PUT", path+"/like", markMember, like...)
		api("DELETE", path+"/like", markMember, target, member, h.admit, likeLock, do(h.like(repository.Unlike)))
		api("POST", path+"/like/toggle", markMember, target, member, h.admit, likeLock, do(h.like(repository.Flip)))
		api("GET", path+"/like", markMember, target, member, do(h.liked))
		api("GET", path+"/likes", backendOnly, target, do(h.likes))
	}

	board := do(parseTarget(repository.Board))
	api("POST", "/boards/:id/views", markViews, board, do(h.viewOnce), h.admit, viewLock, do(h.view))
	api("GET", "/boards", backendOnly, do(h.targets(repository.Board)))
	api("GET", "/boards/:id/comments", backendOnly, board, do(h.targets(repository.Comment)))
	api("GET", "/counts", markReads, do(h.counts))
	api("GET", "/events", markReads, do(h.events))

	api("GET", "/members/:id/likes", markMember, do(parseMember), do(h.memberLikes))
	api("DELETE", "/members/:id", backendOnly, do(parseMember), do(h.erase))

	keyword := do(queryKeyword)
	api("POST", "/searches", markSearches, do(bodyKeyword), do(h.searchOnce), do(h.search))
	api("GET", "/searches", backendOnly, keyword, do(h.searchCount))
	api("DELETE", "/searches", backendOnly, keyword, do(editKeyword(h.service.Forget)))
	api("GET", "/searches/blocklist", backendOnly, do(h.blocklist))
	api("PUT", "/searches/blocklist", backendOnly, keyword, do(editKeyword(h.service.Block)))
	api("DELETE", "/searches/blocklist", backendOnly, keyword, do(editKeyword(h.service.Unblock)))
	api("GET", "/rankings/searches", markReads, do(h.ranking))
}
