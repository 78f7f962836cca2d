package handler

import (
	"cmp"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

// memberRoutes lists, merges and erases what is kept about one member.
type memberRoutes struct {
	targets   *targets.Service
	moderator *moderation.Moderator
}

func (m memberRoutes) likes(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	var kinds []model.Kind
	filter := call.query.Get("kind")
	for _, kind := range model.BuiltInKinds() {
		if filter == "" || filter == string(kind) {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return model.Invalidf("kind must be board or comment, not %.40q", filter)
	}
	page, err := m.targets.MemberLikes(call.ctx, call.caller, kinds, paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(like model.Given) any {
		return struct {
			Kind string    `json:"kind"`
			ID   string    `json:"id"`
			At   time.Time `json:"liked_at"`
		}{string(like.Kind), like.ID, like.At.UTC()}
	})
	return nil
}

func (m memberRoutes) reactions(c *gin.Context, call *call) error {
	paging, pagingErr := call.paging()
	kind, err := call.kind()
	if err = cmp.Or(pagingErr, err); err != nil {
		return err
	}
	page, err := m.targets.MemberReactions(call.ctx, call.caller, kind, call.query.Get("reaction"), paging)
	if err != nil {
		return err
	}
	replyPage(c, page, func(row model.Given) any {
		return struct {
			Kind     model.Kind `json:"kind"`
			ID       string     `json:"id"`
			Reaction string     `json:"reaction"`
			At       time.Time  `json:"reacted_at"`
		}{row.Kind, row.ID, row.Reaction, row.At.UTC()}
	})
	return nil
}

func (m memberRoutes) erase(c *gin.Context, call *call) error {
	return replyDone(c, m.moderator.Erase(call.ctx, call.caller.Member))
}

func (m memberRoutes) summary(c *gin.Context, call *call) error {
	summary, err := m.moderator.Summary(call.ctx, call.caller.Member)
	if err == nil {
		reply(c, http.StatusOK, summary)
	}
	return err
}

func (m memberRoutes) merge(c *gin.Context, call *call) error {
	into, err := decodeInto(call, "member")
	if err != nil {
		return err
	}
	return replyDone(c, m.moderator.MergeMember(call.ctx, call.caller.Member, into))
}
