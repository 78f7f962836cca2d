package handler

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// Boards and comments are two kinds like any other. Their own routes only give the fields other names.

// builtInParts is what those routes show of a target. That is all that buffered mode may count, and so Redis alone can serve them.
func builtInParts(kind model.Kind) model.Parts { return kind.Bufferable() }

// needs is the parts of its target that the call's route shows.
func (call *call) needs() model.Parts {
	if call.anyKind {
		return model.AllParts
	}
	return builtInParts(call.target.Kind)
}

// builtInPatch reads the body of a PUT of a board or comment.
func builtInPatch(call *call) (patch model.Patch, err error) {
	if call.target.Kind == model.Board {
		return patch, call.decode(new(map[string]any)) // A board has nothing to set.
	}
	var comment struct {
		Board json.RawMessage `json:"board_id"`
	}
	if err := call.decode(&comment); err != nil {
		return patch, err
	}
	board, err := decodeID(comment.Board, "board_id", "board")
	switch {
	case board == nil:
	case *board == "":
		patch.Parent = &model.Target{}
	default:
		patch.Parent = &model.Target{Kind: model.Board, ID: *board}
	}
	return patch, err
}

// liked says whether the member likes a board or comment.
func (t targetRoutes) liked(c *gin.Context, call *call) error {
	target, err := t.targets.Get(call.ctx, call.target, call.caller, model.LikesPart)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, struct {
		Liked bool  `json:"liked"`
		Likes int64 `json:"like_count"`
	}{target.Has(model.Like), target.Counts[model.Like]})
	return nil
}

// builtIn lists the boards, or one board's comments.
func (l listRoutes) builtIn(kind model.Kind) stepFunc {
	return func(c *gin.Context, call *call) error {
		paging, err := call.paging()
		if err != nil {
			return err
		}
		query, sort := targets.ListQuery{Kind: kind}, cmp.Or(call.query.Get("sort"), "id")
		query.Parent = call.target
		switch {
		case sort == "id":
		case sort == "likes":
			query.Sort = model.Like
		case kind == model.Comment:
			return model.Invalidf("sort must be id or likes, not %.40q", sort)
		case sort == "views":
			query.Sort = model.Views
		default:
			return model.Invalidf("sort must be id, likes or views, not %.40q", sort)
		}
		page, err := l.targets.List(call.ctx, string(kind)+"s by "+sort, query, paging)
		if err == nil && call.caller.Member != "" {
			err = l.fillInLiked(call, page.Items)
		}
		if err == nil {
			replyPage(c, page, call.show)
		}
		return err
	}
}

func (l listRoutes) fillInLiked(call *call, items []*model.Snapshot) error {
	current, err := l.targets.Read(call.ctx, model.Lookups(model.TargetsIn(items), call.caller.Member, model.LikesPart))
	for i, target := range current {
		if target != nil {
			items[i].Mine = target.Mine
		}
	}
	return err
}
