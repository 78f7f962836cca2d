package handler

import (
	"cmp"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// listRoutes gives pages of targets, and of a target's reactions.
type listRoutes struct {
	lister *likes.Lister
}

// targets lists the boards, or one board's comments.
func (l listRoutes) targets(kind model.Kind) stepFunc {
	return func(c *gin.Context, call *call) error {
		paging, err := call.paging()
		if err != nil {
			return err
		}
		order := model.Order(call.query.Get("sort"))
		if order == "id" {
			order = model.ByID
		}
		switch {
		case order == model.ByID, order == model.ByLikes:
		case kind == model.Comment:
			return model.Invalidf("sort must be id or likes, not %.40q", order)
		case order != model.ByViews:
			return model.Invalidf("sort must be id, likes or views, not %.40q", order)
		}
		page, err := l.lister.Targets(call.ctx, kind, call.target.ID, order, call.caller.Member, paging)
		if err != nil {
			return err
		}
		replyPage(c, page, func(state model.State) any { return targetJSON(kind, state, call.caller.Member) })
		return nil
	}
}

// ofKind lists the targets of any kind.
func (l listRoutes) ofKind(c *gin.Context, call *call) error {
	paging, err := call.paging()
	for _, name := range []string{"owner", "tag"} {
		if call.query.Has(name) {
			err = cmp.Or(err, model.CheckID(name, call.query.Get(name)))
		}
	}
	order := model.Order(call.query.Get("sort"))
	if order != model.ByID && order != model.ByViews {
		err = cmp.Or(err, model.CheckReaction("reaction", string(order)))
	}
	if err != nil {
		return err
	}
	page, err := l.lister.OfKind(call.ctx, call.target.Kind, call.query.Get("owner"), call.query.Get("tag"), order, call.caller, paging)
	if err == nil {
		replyPage(c, page, func(state model.State) any { return newAnyTargetJSON(state, call.caller) })
	}
	return err
}

// reactions lists who gave a target the route's reaction.
func (l listRoutes) reactions(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := l.lister.Reactions(call.ctx, call.target, call.reaction, paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(row model.LikeRow) any {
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
