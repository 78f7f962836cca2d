package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/handler/web"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

// route declares every route: who may call it, and its steps in order.
func route(engine *gin.Engine, s Services, config Config) {
	probe := []string{"GET", "HEAD"}
	engine.Match(probe, "/healthz", step(healthy))
	engine.Match(probe, "/readyz", step(ready(s.Ready)))
	engine.GET("/openapi.yaml", describe)
	engine.GET("/like-button.js", gin.WrapH(web.Button()))
	console := gin.WrapH(web.Console())
	for _, path := range []string{"/admin", "/admin/", "/admin/:file"} {
		engine.GET(path, console)
	}
	if config.Demo != nil {
		demoRoutes{config.Demo, s.Targets}.route(engine, config.allow(accessBackend, smallBody))
	}

	api := func(method, path string, access access, steps ...gin.HandlerFunc) {
		engine.Handle(method, "/api/v1"+path, append([]gin.HandlerFunc{config.allow(access, smallBody)}, steps...)...)
	}
	var (
		shares   = new(limit.ListShares)
		targets  = targetRoutes{s.Targets, s.Moderator}
		lists    = listRoutes{s.Targets}
		members  = memberRoutes{s.Targets, s.Moderator}
		kinds    = kindRoutes{s.Kinds}
		bans     = banRoutes{s.Bans}
		searches = searchRoutes{s.Searches, s.Rankings, shares}
		events   = &eventRoutes{live: s.Live, stopping: config.Stopping}

		member, share = step(requireMember), shareLists(shares)
	)

	for _, kind := range model.BuiltInKinds() {
		path, target := "/"+string(kind)+"s/:id", step(parseTarget(kind))
		api("PUT", path, accessBackend, target, step(targets.put(builtInPatch)))
		api("GET", path, accessReads, target, step(targets.get))
		api("DELETE", path, accessBackend, target, step(targets.delete))
		api("PUT", path+"/like", accessMember, target, member, locked(s.Writer, model.React), replyLike)
		api("DELETE", path+"/like", accessMember, target, member, locked(s.Writer, model.Unreact), replyLike)
		api("POST", path+"/like/toggle", accessMember, target, member, locked(s.Writer, model.Toggle), replyLike)
		api("GET", path+"/like", accessMember, target, member, step(targets.liked))
		api("GET", path+"/likes", accessBackend, target, share, step(lists.reactions))
	}

	board := step(parseTarget(model.Board))
	api("POST", "/boards/:id/views", accessViews, board, locked(s.Writer, model.View), replyView)
	api("GET", "/boards", accessBackend, share, step(lists.builtIn(model.Board)))
	api("GET", "/boards/:id/comments", accessBackend, board, share, step(lists.builtIn(model.Comment)))

	path, plain, page := step(parsePath(s.Kinds)), takes(), takesOnly("limit", "cursor")
	api("GET", "/kinds", accessReads, takesOnly(), step(kinds.list))
	api("PUT", "/kinds/:kind", accessBackend, path, takes("body"), step(kinds.put))
	api("DELETE", "/kinds/:kind", accessBackend, path, plain, step(kinds.delete))
	api("DELETE", "/kinds/:kind/reactions/:name", accessBackend, path, plain, step(kinds.deleteReaction))

	const target, reaction = "/targets/:kind/:id", "/targets/:kind/:id/reactions/:name"
	api("GET", "/targets/:kind", accessBackend, path, takes("sort", "parent", "owner", "tag...", "state", "since", "limit", "cursor"),
		share, step(lists.ofKind))
	api("PUT", target, accessBackend, path, takes("body"), step(targets.put(decodePatch)))
	api("GET", target, accessReads, path, plain, step(targets.get))
	api("DELETE", target, accessBackend, path, plain, step(targets.delete))
	api("POST", target+"/merge", accessBackend, path, takes("body"), step(targets.merge))
	api("GET", target+"/reactions", accessBackend, path, page, share, step(lists.publicReactions))
	api("POST", target+"/views", accessViews, path, plain, locked(s.Writer, model.View), replyView)
	api("PUT", reaction, accessMember, path, plain, member, locked(s.Writer, model.React), replyReaction)
	api("DELETE", reaction, accessMember, path, plain, member, locked(s.Writer, model.Unreact), replyReaction)
	api("GET", reaction, accessBackend, path, page, share, step(lists.reactions))

	// Each write of a batch takes its own target's lock, in package write.
	batches := batchRoutes{s.Writer, s.Kinds, &config.AccessRules, s.Announcer}
	engine.POST("/api/v1/batch", config.allow(accessPerWrite, batchBody), takes("body"), step(batches.apply))
	api("GET", "/counts", accessReads, step(targets.counts))
	api("GET", "/events", accessReads, step(events.stream))

	api("GET", "/members/:id/likes", accessMember, step(parseMember), share, step(members.likes))
	api("GET", "/members/:id/reactions", accessMember, step(parseMember), takes("kind", "reaction", "limit", "cursor"), share, step(members.reactions))
	api("PUT", "/members/:id/ban", accessBackend, step(parseMember), plain, step(bans.put))
	api("DELETE", "/members/:id/ban", accessBackend, step(parseMember), plain, step(bans.delete))
	api("GET", "/bans", accessBackend, page, share, step(bans.list))
	api("DELETE", "/members/:id", accessBackend, step(parseMember), step(members.erase))
	api("GET", "/members/:id", accessBackend, step(parseMember), plain, share, step(members.summary))
	api("POST", "/members/:id/merge", accessBackend, step(parseMember), takes("body"), step(members.merge))
	api("POST", "/guests", accessAnyone, takesOnly(), step(config.addGuest))

	voids := voidRoutes{s.Moderator}
	api("GET", "/voids", accessBackend, takes("limit", "cursor"), share, step(voids.list))
	api("PUT", "/voids/:id", accessBackend, takesOnly("body"), step(voids.put))
	api("GET", "/voids/:id", accessBackend, takesOnly(), step(voids.get))
	api("DELETE", "/voids/:id", accessBackend, takesOnly(), step(voids.delete))

	changes, rankings := feedRoutes{s.Feed}, rankingRoutes{s.TargetRankings, s.Targets}
	api("PUT", "/changes", accessBackend, takes("body"), step(changes.put))
	api("GET", "/changes", accessBackend, takesOnly("after", "limit", "wait"), step(changes.read))
	api("DELETE", "/changes", accessBackend, plain, step(changes.delete))
	api("GET", "/rankings/targets", config.targetRankings(), takesOnly("kind", "by", "window", "tag", "limit"), share, step(rankings.ofTargets))
	api("GET", "/rankings/members", accessBackend, takesOnly("kind", "by", "window", "limit"), step(rankings.ofMembers))
	api("GET", target+"/stats", accessBackend, path, takesOnly("days"), share, step(rankings.days))
	api("GET", "/members/:id/received", accessMember, step(parseMember), takes("kind"), share, step(rankings.received))
	exchanges := takes("kind", "since", "limit")
	api("GET", "/members/:id/received/from", accessBackend, step(parseMember), exchanges, share, step(rankings.exchanges(false)))
	api("GET", "/members/:id/given/to", accessBackend, step(parseMember), exchanges, share, step(rankings.exchanges(true)))

	keyword := step(queryKeyword)
	api("POST", "/searches", accessSearches, step(bodyKeyword), step(bans.refuse), step(searches.count))
	api("GET", "/searches", accessBackend, keyword, step(searches.total))
	api("DELETE", "/searches", accessBackend, keyword, step(editKeyword(s.Searches.Forget)))
	api("GET", "/searches/blocklist", accessBackend, share, step(searches.blocklist))
	api("PUT", "/searches/blocklist", accessBackend, keyword, step(editKeyword(s.Searches.Block)))
	api("DELETE", "/searches/blocklist", accessBackend, keyword, step(editKeyword(s.Searches.Unblock)))
	api("GET", "/searches/blocked-words", accessBackend, page, share, step(searches.blockedWords))
	api("PUT", "/searches/blocked-words", accessBackend, takes("word"), step(queryWord), step(editKeyword(s.Searches.BlockWord)))
	api("DELETE", "/searches/blocked-words", accessBackend, takes("word"), step(queryWord), step(editKeyword(s.Searches.UnblockWord)))
	api("GET", "/rankings/searches", accessReads, step(searches.ranking))
}
