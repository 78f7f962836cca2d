package handler

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/likelock/likelock/service/model"
)

// batchWrite is one write as the body has it.
type batchWrite struct {
	Action   string          `json:"action"`
	Target   string          `json:"target"`
	Reaction *string         `json:"reaction"`
	Member   json.RawMessage `json:"member_id"`
	At       *string         `json:"at"`
}

// parse reads every write, or else fails for the first that is malformed.
func (b batchRoutes) parse(call *call) ([]*model.Write, error) {
	var body struct {
		Writes []batchWrite `json:"writes"`
	}
	limit := maxOtherWrites
	if call.caller.Backend {
		limit = maxBackendWrites
	}
	switch err := call.decode(&body); {
	case err != nil:
		return nil, cmp.Or(findMalformed(call), err)
	case body.Writes == nil:
		return nil, model.InvalidError(`the body must be like {"writes":[{"action":"view","target":"board:15"}]}`)
	case len(body.Writes) > limit:
		return nil, model.Invalidf("this caller's batch may have at most %d writes, not %d", limit, len(body.Writes))
	}
	all, writes := make([]model.Write, len(body.Writes)), make([]*model.Write, len(body.Writes))
	for i := range all {
		w := &all[i]
		w.Caller, writes[i] = call.caller, w
		err := body.Writes[i].fill(w)
		if err == nil && !w.IsView() {
			w.Reaction, err = b.kinds.ParseReaction(call.ctx, w.Target.Kind, w.Reaction)
		}
		if _, refused := errors.AsType[model.RefusedError](err); refused {
			w.Result.Err = err
		} else if err != nil {
			return nil, model.Invalidf("writes[%d]: %v", i, err)
		}
	}
	return writes, nil
}

// findMalformed decodes the writes one by one, which is slow, to say which of them is at fault. It is nil if none is.
func findMalformed(call *call) error {
	var body struct {
		Writes []json.RawMessage `json:"writes"`
	}
	_ = call.decode(&body) // The caller has that error.
	for i, raw := range body.Writes {
		if err := decodeObject(raw, new(batchWrite)); err != nil {
			return model.Invalidf("writes[%d]: %v", i, err)
		}
	}
	return nil
}

func (w *batchWrite) fill(r *model.Write) (err error) {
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
