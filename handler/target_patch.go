package handler

import (
	"encoding/json"
	"time"

	"github.com/likelock/likelock/service/model"
)

// decodePatch reads the body of a PUT of a target of any kind.
func decodePatch(call *call) (patch model.Patch, err error) {
	var body struct {
		Owner     json.RawMessage `json:"owner"`
		Tags      json.RawMessage `json:"tags"`
		Parent    json.RawMessage `json:"parent"`
		State     *string         `json:"state"`
		CreatedAt json.RawMessage `json:"created_at"`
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
	if patch.CreatedAt, err = decodeCreatedAt(body.CreatedAt); err != nil {
		return patch, err
	}
	patch.Tags, err = decodeTags(body.Tags)
	return patch, err
}

// clockSkew is how far a caller's clock may be ahead, so that its present is not refused as the future.
const clockSkew = 5 * time.Second

// decodeCreatedAt gives nil if the field is absent, and the zero time if it is null.
func decodeCreatedAt(raw json.RawMessage) (*time.Time, error) {
	if raw == nil {
		return nil, nil
	}
	text := new(string(raw)) // If it is no string, the error shows it as it is.
	_ = json.Unmarshal(raw, &text)
	if text == nil {
		return &time.Time{}, nil
	}
	at, err := parseTime("created_at", *text)
	if err == nil && time.Until(at) > clockSkew {
		err = model.Invalidf("created_at may not be in the future, as %s is", *text)
	}
	return &at, err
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
