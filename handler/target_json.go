package handler

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/likelock/likelock/service/model"
)

// A site shows targets a hundred times for each write, so those are written without reflection.

// object is JSON that ends within an object or a list, where each method adds one field.
type object []byte

// field starts a field, whose name needs no escaping. That holds for the name of a reaction too.
func (o object) field(name string) object {
	return append(append(append(o.next(), '"'), name...), '"', ':')
}

// next adds the comma that comes before a field or an element, unless that is the first.
func (o object) next() object {
	if n := len(o); n > 0 && o[n-1] != '{' && o[n-1] != '[' {
		return append(o, ',')
	}
	return o
}

func (o object) number(name string, n int64) object { return strconv.AppendInt(o.field(name), n, 10) }
func (o object) flag(name string, b bool) object    { return strconv.AppendBool(o.field(name), b) }
func (o object) end() object                        { return append(o, '}') }

// text writes null for an empty text.
func (o object) text(name, text string) object {
	if text == "" {
		return append(o.field(name), "null"...)
	}
	return o.field(name).quoted(text)
}

func (o object) list(name string, texts []string) object {
	o = append(o.field(name), '[')
	for _, text := range texts {
		o = o.next().quoted(text)
	}
	return append(o, ']')
}

func (o object) quoted(text string) object {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			escaped, _ := json.Marshal(text) // A string cannot fail.
			return append(o, escaped...)
		}
	}
	return append(append(append(o, '"'), text...), '"')
}

// reactions adds the score, the counts that caller may see, and the reactions of the caller's member.
func (o object) reactions(target *model.Snapshot, caller model.Caller) object {
	o = append(o.number("score", target.Score()).field("reactions"), '{')
	for name, count := range target.Visible(caller) {
		o = o.number(name, count)
	}
	if o = o.end(); caller.Member != "" {
		o = o.list("mine", target.Mine)
	}
	return o
}

// appendTarget starts an object with all parts of a target, as far as caller may see them.
func appendTarget(o object, target *model.Snapshot, caller model.Caller) object {
	o = append(o.next(), '{').text("kind", string(target.Kind)).text("id", target.ID).text("state", string(target.State))
	if target.Parent.IsZero() {
		o = o.text("parent", "")
	} else {
		o = o.text("parent", target.Parent.String())
	}
	if target.CreatedAt.IsZero() {
		o = o.text("created_at", "")
	} else {
		o = append(target.CreatedAt.AppendFormat(append(o.field("created_at"), '"'), time.RFC3339Nano), '"')
	}
	if o = o.number("view_count", target.Views).reactions(target, caller); caller.Backend {
		o = o.text("own_state", string(target.OwnState)).text("owner", target.Owner).list("tags", target.Tags)
	}
	return o
}

// appendBuiltIn starts an object with a board or a comment as its own routes show it, with "liked" if there is a member.
func appendBuiltIn(o object, target *model.Snapshot, member string) object {
	o = append(o.next(), '{').text("id", target.ID)
	switch likes := target.Counts[model.Like]; {
	case target.Kind == model.Board:
		o = o.number("like_count", likes).number("view_count", target.Views)
	case target.Parent.Kind == model.Board:
		o = o.text("board_id", target.Parent.ID).number("like_count", likes)
	default:
		o = o.text("board_id", "").number("like_count", likes)
	}
	if member != "" {
		o = o.flag("liked", target.Has(model.Like))
	}
	return o
}
