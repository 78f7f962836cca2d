package handler

import (
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

// targetRoutes creates, reads, merges and deletes targets.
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
	CreatedAt *time.Time       `json:"created_at"`
	Score     int64            `json:"score"`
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
	shown := &targetJSON{
		Kind: target.Kind, ID: target.ID, State: target.State,
		Score: target.Score(), Views: target.Views, Reactions: maps.Collect(target.Visible(caller)),
	}
	if !target.CreatedAt.IsZero() {
		shown.CreatedAt = &target.CreatedAt
	}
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

func (t targetRoutes) merge(c *gin.Context, call *call) error {
	into, err := decodeInto(call, string(call.target.Kind))
	if err != nil {
		return err
	}
	return replyDone(c, t.moderator.MergeTarget(call.ctx, call.target, into))
}

// decodeInto reads the body of a merge, which has the id of what.
func decodeInto(call *call, what string) (string, error) {
	var body struct {
		Into json.RawMessage `json:"into"`
	}
	if err := call.decode(&body); err != nil {
		return "", err
	}
	return requireID(body.Into, "into", what)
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
