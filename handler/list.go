package handler

import (
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// listRoutes gives pages of targets, and of a target's reactions.
type listRoutes struct {
	targets *targets.Service
}

// ofKind lists the targets of any kind. Their order may be a little behind, but their counts are read afresh.
func (l listRoutes) ofKind(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	query := targets.ListQuery{Kind: call.target.Kind, Sort: call.query.Get("sort")}
	if query.ListFilter, err = parseListFilter(call); err != nil {
		return err
	}
	page, err := l.targets.List(call.ctx, "", query, paging)
	if err != nil {
		return err
	}
	current, err := l.targets.Read(call.ctx, model.Lookups(model.TargetsIn(page.Items), call.caller.Member, model.AllParts))
	if err != nil {
		return err
	}
	page.Items = slices.DeleteFunc(current, func(target *model.Snapshot) bool { return target == nil })
	replyPage(c, page, call.show)
	return nil
}

func parseListFilter(call *call) (filter targets.ListFilter, err error) {
	filter.Owner, filter.Tags = call.query.Get("owner"), call.query["tag"]
	if len(filter.Tags) > targets.MaxListTags {
		return filter, model.Invalidf("the parameter tag may be given at most %d times", targets.MaxListTags)
	}
	for _, name := range []string{"owner", "tag"} {
		for _, id := range call.query[name] {
			if err := model.CheckID(name, id); err != nil {
				return filter, err
			}
		}
	}
	if call.query.Has("parent") {
		if filter.Parent, err = model.ParseTarget(call.query.Get("parent")); err != nil {
			return filter, model.Invalidf("parent: %v", err)
		}
	}
	if call.query.Has("state") {
		filter.States = strings.Split(call.query.Get("state"), ",")
	}
	for _, state := range filter.States {
		if _, err := model.ParseState(state); err != nil {
			return filter, err
		}
	}
	filter.Since, err = call.since()
	return filter, err
}

// publicReactions lists who gave a target any reaction that is not private.
func (l listRoutes) publicReactions(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := l.targets.PublicReactions(call.ctx, call.target, paging)
	if err == nil {
		replyPage(c, page, func(row model.Given) any {
			return gin.H{"member_id": row.Member, "reaction": row.Reaction, "reacted_at": row.At.UTC()}
		})
	}
	return err
}

// reactions lists who gave a target the route's reaction.
func (l listRoutes) reactions(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := l.targets.Reactions(call.ctx, call.target, call.reaction, paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(row model.Given) any {
		item := struct {
			Member    string     `json:"member_id"`
			LikedAt   *time.Time `json:"liked_at,omitempty"`
			ReactedAt *time.Time `json:"reacted_at,omitempty"`
		}{Member: row.Member, LikedAt: new(row.At.UTC())}
		if call.anyKind {
			item.LikedAt, item.ReactedAt = nil, item.LikedAt
		}
		return item
	})
	return nil
}
