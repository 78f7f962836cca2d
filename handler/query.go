package handler

import (
	"strconv"
	"strings"
	"time"

	"github.com/likelock/likelock/service/model"
)

// limit is the limit parameter, or fallback.
func (call *call) limit(fallback int) (int, error) {
	return call.number("limit", fallback, model.MaxPageSize)
}

// number is a parameter from 1 to most, or fallback.
func (call *call) number(name string, fallback, most int) (int, error) {
	text := call.query.Get(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, model.Invalidf("%s must be a whole number from 1 to %d, not %.40q", name, most, text)
	}
	return n, nil
}

// since is the since parameter, or the zero time.
func (call *call) since() (time.Time, error) {
	if !call.query.Has("since") {
		return time.Time{}, nil
	}
	// The + of a zone that was not escaped arrives as a space.
	return parseTime("since", strings.ReplaceAll(call.query.Get("since"), " ", "+"))
}

// kind is the kind parameter, or empty.
func (call *call) kind() (model.Kind, error) {
	kind := call.query.Get("kind")
	if kind == "" {
		return "", nil
	}
	return model.Kind(kind), model.CheckKind(kind)
}

func (call *call) paging() (model.Paging, error) {
	limit, err := call.limit(model.DefaultPageSize)
	return model.Paging{Cursor: call.query.Get("cursor"), Limit: limit}, err
}

// lookup is the targets that the parameters of /counts or /events name.
type lookup struct {
	// ids has the board and comment parameters, by kind.
	ids map[model.Kind][]string
	// targets has the target parameters, in order.
	targets []model.Target
}

func (call *call) lookup() (lookup, error) {
	named := lookup{ids: map[model.Kind][]string{}}
	if len(call.query["board"])+len(call.query["comment"])+len(call.query["target"]) > model.MaxLookup {
		return named, model.Invalidf("one request may name at most %d ids", model.MaxLookup)
	}
	for _, kind := range model.BuiltInKinds() {
		for _, id := range call.query[string(kind)] {
			if err := model.CheckID(string(kind), id); err != nil {
				return named, err
			}
			named.ids[kind] = append(named.ids[kind], id)
		}
	}
	for _, text := range call.query["target"] {
		target, err := model.ParseTarget(text)
		if err != nil {
			return named, err
		}
		named.targets = append(named.targets, target)
	}
	return named, nil
}
