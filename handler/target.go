package handler

import (
	"encoding/json"
	"maps"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

// targetRoutes creates, reads and deletes targets.
type targetRoutes struct {
	targets   *targets.Service
	moderator *moderation.Moderator
}

// targetJSON is a target of any kind.
type targetJSON struct {
	Kind      model.Kind       `json:"kind"`
	ID        string           `json:"id"`
	State     model.State      `json:"state"`
	Parent    *string          `json:"parent"`
	Views     int64            `json:"view_count"`
	Reactions map[string]int64 `json:"reactions"`
	Mine      []string         `json:"mine,omitzero"`
	*backendJSON
	Recent  []any `json:"recent,omitzero"`
	Counted *bool `json:"counted,omitempty"`
}

// backendJSON is what only the API key sees of a target.
type backendJSON struct {
	OwnState model.State `json:"own_state"`
	Owner    *string     `json:"owner"`
	Tags     []string    `json:"tags"`
}

// newTargetJSON shows all parts of a target, as far as caller may see them.
func newTargetJSON(target *model.Snapshot, caller model.Caller) *targetJSON {
	shown := &targetJSON{Kind: target.Kind, ID: target.ID, State: target.State, Views: target.Views, Reactions: maps.Collect(target.Visible(caller))}
	if !target.Parent.IsZero() {
		shown.Parent = new(target.Parent.String())
	}
	if caller.Member != "" {
		shown.Mine = append([]string{}, target.Mine...)
	}
	if caller.Backend {
		shown.backendJSON = &backendJSON{OwnState: target.OwnState, Owner: unlessEmpty(target.Owner), Tags: append([]string{}, target.Tags...)}
	}
	return shown
}

// show gives a target as the call's route does.
func (call *call) show(target *model.Snapshot) any {
	if call.anyKind {
		return newTargetJSON(target, call.caller)
	}
	return builtInJSON(target, call.caller.Member)
}

func (t targetRoutes) get(c *gin.Context, call *call) error {
	target, err := t.targets.Get(call.ctx, call.target, call.caller, call.needs())
	if err == nil {
		reply(c, http.StatusOK, call.show(&target))
	}
	return err
}

func (t targetRoutes) delete(c *gin.Context, call *call) error {
	return replyDone(c, t.moderator.Delete(call.ctx, call.target))
}

// put makes the last step of a route whose body is read by decode.
func (t targetRoutes) put(decode func(*call) (model.Patch, error)) stepFunc {
	return func(c *gin.Context, call *call) error {
		patch, err := decode(call)
		if err != nil {
			return err
		}
		target, created, err := t.targets.Put(call.ctx, call.target, patch, call.caller.Member, call.needs())
		if err == nil {
			reply(c, putStatus(created), call.show(&target))
		}
		return err
	}
}

func decodePatch(call *call) (patch model.Patch, err error) {
	var body struct {
		Owner  json.RawMessage `json:"owner"`
		Tags   json.RawMessage `json:"tags"`
		Parent json.RawMessage `json:"parent"`
		State  *string         `json:"state"`
	}
	if err := call.decode(&body); err != nil {
		return patch, err
	}
	if patch.Owner, err = decodeID(body.Owner, "owner", "owner"); err != nil {
		return patch, err
	}
	if patch.Parent, err = decodeParent(body.Parent); err != nil {
		return patch, err
	}
	if body.State != nil {
		patch.State = new(model.State)
		if *patch.State, err = model.ParseState(*body.State); err != nil {
			return patch, err
		}
	}
	patch.Tags, err = decodeTags(body.Tags)
	return patch, err
}

// decodeParent gives nil if the field is absent, and the zero Target if it is null.
func decodeParent(raw json.RawMessage) (*model.Target, error) {
	var text *string
	switch {
	case raw == nil:
		return nil, nil
	case json.Unmarshal(raw, &text) != nil:
		return nil, model.Invalidf(`parent must be a target such as "question:1", or null, not %.40s`, raw)
	case text == nil:
		return &model.Target{}, nil
	}
	parent, err := model.ParseTarget(*text)
	if err != nil {
		return nil, model.Invalidf("parent: %v", err)
	}
	return &parent, nil
}

// decodeTags gives nil if the field is absent.
func decodeTags(list json.RawMessage) (*[]string, error) {
	if list == nil {
		return nil, nil
	}
	var raw []json.RawMessage
	if json.Unmarshal(list, &raw) != nil {
		return nil, model.Invalidf("tags must be a list, not %.40s", list)
	}
	tags := make([]string, len(raw))
	for i := range raw {
		tag, err := decodeID(raw[i], "a tag", "tag")
		if err != nil {
			return nil, err
		}
		tags[i] = *tag
	}
	tags, err := model.CleanTags(tags)
	return &tags, err
}
