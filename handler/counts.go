package handler

import (
	"slices"
	"strconv"
	"sync"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// counts reads many targets in one call, and leaves out those that do not exist for the caller.
func (t targetRoutes) counts(c *gin.Context, call *call) error {
	named, err := call.lookup()
	if err != nil {
		return err
	}
	lookups := model.Lookups(named.targets, call.caller.Member, model.AllParts)
	for _, kind := range model.BuiltInKinds() {
		lookups = append(lookups, model.Lookups(kind.Targets(named.ids[kind]), call.caller.Member, builtInParts(kind))...)
	}
	found, err := t.targets.ReadAs(call.ctx, call.caller, lookups)
	if err != nil {
		return err
	}

	buffer, _ := bodies.Get().(*object)
	body := (*buffer)[:0]
	body = append(body, '{')
	for _, kind := range model.BuiltInKinds() {
		body = append(body.field(string(kind)+"s"), '[')
		for _, target := range found[len(named.targets):] {
			if target != nil && target.Kind == kind {
				body = appendBuiltIn(body, target, call.caller.Member).end()
			}
		}
		body = append(body, ']')
	}
	if len(named.targets) > 0 {
		if body, err = t.appendTargets(body.field("targets"), call, found[:len(named.targets)]); err != nil {
			return err
		}
	}
	*buffer = body.end()
	replyRaw(c, *buffer)
	bodies.Put(buffer)
	return nil
}

// bodies has the buffers in which the replies to lookups are written.
var bodies = sync.Pool{New: func() any { return new(object) }}

// appendTargets adds a list of targets of any kind, with their newest reactions if the call asks for those.
func (t targetRoutes) appendTargets(body object, call *call, found []*model.Snapshot) (object, error) {
	found = slices.DeleteFunc(found, func(target *model.Snapshot) bool { return target == nil })
	var recent map[model.Target][]model.Given
	limit, err := call.recent()
	if limit > 0 {
		recent, err = t.targets.Recent(call.ctx, model.TargetsIn(found), limit)
	}
	body = append(body, '[')
	for _, target := range found {
		if body = appendTarget(body, target, call.caller); limit > 0 {
			body = append(body.field("recent"), '[')
			for _, given := range recent[target.Target] {
				body = append(body.next(), '{').text("member_id", given.Member).text("reaction", given.Reaction).end()
			}
			body = append(body, ']')
		}
		body = body.end()
	}
	return append(body, ']'), err
}

// recent is the recent parameter, or 0.
func (call *call) recent() (int, error) {
	text := call.query.Get("recent")
	if text == "" {
		return 0, nil
	}
	if !call.caller.Backend {
		return 0, forbidden("recent needs the API key, since it names other members")
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > targets.MaxRecent {
		return 0, model.Invalidf("recent must be a whole number from 0 to %d, not %.40q", targets.MaxRecent, text)
	}
	return n, nil
}
