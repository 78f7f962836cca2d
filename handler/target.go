package handler

import (
	"encoding/json"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// targetRoutes creates, reads and deletes targets.
type targetRoutes struct {
	targets *likes.Targets
	reader  *likes.Reader
}

func (t targetRoutes) put(c *gin.Context, call *call) error {
	var comment struct {
		Board json.RawMessage `json:"board_id"`
	}
	var body any = &comment
	if call.target.Kind == model.Board {
		body = new(map[string]any) // A board has nothing to set.
	}
	if err := call.decode(body); err != nil {
		return err
	}
	board, err := decodeID(comment.Board, "board_id", "board")
	if err != nil {
		return err
	}
	state, created, err := t.targets.Put(call.ctx, call.target, likes.Patch{Board: board}, call.caller, likes.LikesAndViews)
	if err != nil {
		return err
	}
	reply(c, putStatus(created), targetJSON(call.target.Kind, state, call.caller.Member))
	return nil
}

func (t targetRoutes) get(c *gin.Context, call *call) error {
	state, err := t.reader.Get(call.ctx, call.target, call.caller, likes.LikesAndViews)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, targetJSON(call.target.Kind, state, call.caller.Member))
	return nil
}

func (t targetRoutes) liked(c *gin.Context, call *call) error {
	state, err := t.reader.Get(call.ctx, call.target, call.caller, likes.OneCount)
	if err != nil {
		return err
	}
	reply(c, http.StatusOK, struct {
		Liked bool  `json:"liked"`
		Likes int64 `json:"like_count"`
	}{state.Liked, state.Likes})
	return nil
}

func (t targetRoutes) delete(c *gin.Context, call *call) error {
	return replyDone(c, t.targets.Delete(call.ctx, call.target))
}

// putAny is put for a target of any kind.
func (t targetRoutes) putAny(c *gin.Context, call *call) error {
	patch, err := decodePatch(call)
	if err != nil {
		return err
	}
	state, created, err := t.targets.Put(call.ctx, call.target, patch, call.caller, likes.Everything)
	if err == nil {
		reply(c, putStatus(created), newAnyTargetJSON(state, call.caller))
	}
	return err
}

func decodePatch(call *call) (patch likes.Patch, err error) {
	var body struct {
		Owner json.RawMessage `json:"owner"`
		Tags  json.RawMessage `json:"tags"`
		State *string         `json:"state"`
	}
	if err := call.decode(&body); err != nil {
		return patch, err
	}
	if patch.Owner, err = decodeID(body.Owner, "owner", "owner"); err != nil {
		return patch, err
	}
	if body.State != nil {
		patch.Moderation = new(model.Moderation)
		if *patch.Moderation, err = model.ParseModeration(*body.State); err != nil {
			return patch, err
		}
	}
	if body.Tags == nil {
		return patch, nil
	}
	var raw []json.RawMessage
	if json.Unmarshal(body.Tags, &raw) != nil {
		return patch, model.Invalidf("tags must be a list, not %.40s", body.Tags)
	}
	tags := make([]string, len(raw))
	for i := range raw {
		tag, err := decodeID(raw[i], "a tag", "tag")
		if err != nil {
			return patch, err
		}
		tags[i] = *tag
	}
	tags, err = model.CleanTags(tags)
	patch.Tags = &tags
	return patch, err
}

// getAny is get for a target of any kind.
func (t targetRoutes) getAny(c *gin.Context, call *call) error {
	state, err := t.reader.Get(call.ctx, call.target, call.caller, likes.Everything)
	if err == nil {
		reply(c, http.StatusOK, newAnyTargetJSON(state, call.caller))
	}
	return err
}
