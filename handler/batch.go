package handler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/live"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
	"github.com/likelock/likelock/service/write"
)

// The most writes in a batch, with the API key and without.
const (
	maxBackendWrites = 1000
	maxOtherWrites   = 100
)

var batchBody = bodyLimit{backend: 1 << 20, others: 64 << 10}

var effects = map[string]model.Effect{"react": model.React, "unreact": model.Unreact, "view": model.View}

// batchRoutes takes many writes in one call.
type batchRoutes struct {
	writer    *write.Writer
	kinds     *targets.Kinds
	access    *AccessRules
	announcer *live.Announcer
}

type batchResultJSON struct {
	Status  int    `json:"status"`
	Changed *bool  `json:"changed,omitempty"`
	Counted *bool  `json:"counted,omitempty"`
	Count   *int64 `json:"count,omitempty"`
	Code    string `json:"code,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

func (b batchRoutes) apply(c *gin.Context, call *call) error {
	call.anyKind = true
	writes, err := b.parse(call)
	if len(writes) == 0 {
		// A call that has no write to count is counted itself. It uses up both allowances,
		// so that a flood of such calls is soon refused unread.
		_, asRequest := b.access.limit(c, call, accessMember, 1)
		_, asView := b.access.limit(c, call, accessViews, 1)
		err = cmp.Or(asRequest, asView, err)
	}
	if err != nil {
		return err
	}
	b.admit(c, call, writes)
	b.writer.ApplyAll(call.ctx, writes)
	for _, w := range writes {
		if !model.NotApplied(w.Result.Err) && !errors.As(w.Result.Err, new(*problem)) {
			b.announcer.Written(w.Target)
		}
	}

	results := make([]batchResultJSON, len(writes))
	for i, w := range writes {
		if w.Result.Err == nil {
			results[i] = batchResult(w)
			continue
		}
		call.target = w.Target // for the log
		p := call.report(c, w.Result.Err)
		results[i] = batchResultJSON{Status: p.Status, Code: p.Code, Detail: p.Detail}
	}
	for i, w := range writes {
		call.observer.wroteInBatch(w.Effect, results[i].Code)
	}
	call.target, call.err, call.code = model.Target{}, nil, ""
	reply(c, http.StatusOK, gin.H{"results": results})
	return nil
}

func batchResult(w *model.Write) batchResultJSON {
	if w.IsView() {
		return batchResultJSON{Status: http.StatusOK, Counted: &w.Result.Changed, Count: &w.Result.Views}
	}
	result := batchResultJSON{Status: http.StatusOK, Changed: &w.Result.Changed}
	for name, count := range w.Result.Visible(w.Caller) {
		if name == w.Reaction {
			result.Count = &count
		}
	}
	return result
}

// admit counts the writes against the caller's rate limits, and gives an error to each that it may not make.
func (b batchRoutes) admit(c *gin.Context, call *call, writes []*model.Write) {
	byAccess := map[access][]*model.Write{}
	for _, w := range writes {
		access := accessMember
		if w.IsView() {
			access = accessViews
		}
		byAccess[access] = append(byAccess[access], w)
		switch {
		case call.caller.Backend:
		case !call.hasToken() && !b.access.isPublic(access):
			w.Result.Err = &problem{http.StatusUnauthorized, "unauthenticated", "this write needs an API key or a member's token"}
		case w.Caller.Member != call.caller.Member:
			w.Result.Err = forbidden("only the API key may name another member")
		case !w.At.IsZero():
			w.Result.Err = forbidden("only the API key may date a reaction")
		}
	}
	if views := byAccess[accessViews]; len(views) > 0 && !call.caller.Backend && b.access.Robots.Sent(c.Request) {
		for _, w := range views {
			w.Caller.Automated = true
		}
	}
	for access, writes := range byAccess {
		allowed, refusal := b.access.limit(c, call, access, len(writes))
		for _, w := range writes[allowed:] {
			w.Result.Err = cmp.Or(w.Result.Err, refusal)
		}
	}
}

// parse reads every write, or else fails for the first that is malformed.
func (b batchRoutes) parse(call *call) ([]*model.Write, error) {
	var body struct {
		Writes []json.RawMessage `json:"writes"`
	}
	limit := maxOtherWrites
	if call.caller.Backend {
		limit = maxBackendWrites
	}
	switch err := call.decode(&body); {
	case err != nil:
		return nil, err
	case body.Writes == nil:
		return nil, model.InvalidError(`the body must be like {"writes":[{"action":"view","target":"board:15"}]}`)
	case len(body.Writes) > limit:
		return nil, model.Invalidf("this caller's batch may have at most %d writes, not %d", limit, len(body.Writes))
	}
	writes := make([]*model.Write, len(body.Writes))
	for i, raw := range body.Writes {
		writes[i] = &model.Write{Caller: call.caller}
		err := parseWrite(raw, writes[i])
		if err == nil && !writes[i].IsView() {
			writes[i].Reaction, err = b.kinds.ParseReaction(call.ctx, writes[i].Target.Kind, writes[i].Reaction)
		}
		if errors.As(err, new(model.RefusedError)) {
			writes[i].Result.Err = err
		} else if err != nil {
			return nil, model.Invalidf("writes[%d]: %v", i, err)
		}
	}
	return writes, nil
}

func parseWrite(raw json.RawMessage, r *model.Write) (err error) {
	var w struct {
		Action   string          `json:"action"`
		Target   string          `json:"target"`
		Reaction *string         `json:"reaction"`
		Member   json.RawMessage `json:"member_id"`
		At       *string         `json:"at"`
	}
	if err := decodeObject(raw, &w); err != nil {
		return err
	}
	var known bool
	if r.Effect, known = effects[w.Action]; !known {
		return fmt.Errorf("action must be react, unreact or view, not %.40q", w.Action)
	}
	if r.Target, err = model.ParseTarget(w.Target); err != nil {
		return err
	}
	member, err := decodeID(w.Member, "member_id", "member")
	if err != nil {
		return err
	}
	if member != nil {
		r.Caller.Member = cmp.Or(*member, r.Caller.Member)
	}

	switch {
	case w.At != nil && r.Effect != model.React:
		return fmt.Errorf("the action %s takes no at", w.Action)
	case r.IsView() && w.Reaction != nil:
		return errors.New("the action view takes no reaction")
	case r.IsView():
		return nil
	case r.Caller.Member == "" && r.Caller.Backend:
		return errors.New("name the member in member_id, or for the whole batch in the X-Member-ID header")
	case w.At != nil:
		if r.At, err = time.Parse(time.RFC3339, *w.At); err != nil || r.At.Unix() <= 0 || r.At.After(time.Now()) {
			return fmt.Errorf("at must be a time in RFC 3339 between 1970 and now, not %.40q", *w.At)
		}
	}
	r.Reaction = *cmp.Or(w.Reaction, new(model.Like))
	return nil
}
