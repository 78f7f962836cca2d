package handler

import (
	"cmp"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// listRoutes gives pages of targets, and of a target's reactions.
type listRoutes struct {
	targets *targets.Service
	kinds   *targets.Kinds
}

// ofKind lists the targets of any kind. Their order may be a little behind, but their counts are read afresh.
func (l listRoutes) ofKind(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	query, err := l.parseQuery(call)
	if err != nil {
		return err
	}
	page, err := l.targets.List(call.ctx, "targets "+string(query.Kind)+" by "+query.By, query, paging)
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

// parseQuery reads a list's filters and order. The sort "id" means by id unless the kind has a reaction of that name.
func (l listRoutes) parseQuery(call *call) (query targets.ListQuery, err error) {
	query = targets.ListQuery{Kind: call.target.Kind, By: call.query.Get("sort"), Owner: call.query.Get("owner"), Tag: call.query.Get("tag")}
	for _, name := range []string{"owner", "tag"} {
		if call.query.Has(name) {
			err = cmp.Or(err, model.CheckID(name, call.query.Get(name)))
		}
	}
	byReaction := query.By != "" && query.By != model.Views
	if byReaction {
		err = cmp.Or(err, model.CheckReaction("reaction", query.By))
	}
	if err != nil {
		return query, err
	}
	spec, err := l.kinds.Fresh(call.ctx, query.Kind, "")
	if err != nil || !byReaction {
		return query, err
	}
	if _, err = spec.Reaction(query.By); err != nil && query.By == "id" {
		query.By, err = "", nil
	}
	return query, err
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
