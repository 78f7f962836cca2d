package handler

import (
	"net/http"
	"slices"
	"strconv"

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
	body := map[string][]any{}
	for _, kind := range model.BuiltInKinds() {
		lookups = append(lookups, model.Lookups(kind.Targets(named.ids[kind]), call.caller.Member, builtInParts(kind))...)
		body[string(kind)+"s"] = []any{}
	}
	found, err := t.targets.ReadAs(call.ctx, call.caller, lookups)
	if err != nil {
		return err
	}
	if len(named.targets) > 0 {
		if body["targets"], err = t.withRecent(call, found[:len(named.targets)]); err != nil {
			return err
		}
	}
	for _, target := range found[len(named.targets):] {
		if target != nil {
			list := string(target.Kind) + "s"
			body[list] = append(body[list], builtInJSON(target, call.caller.Member))
		}
	}
	reply(c, http.StatusOK, body)
	return nil
}

// withRecent shows targets of any kind, with their newest reactions if the call asks for those.
func (t targetRoutes) withRecent(call *call, found []*model.Snapshot) ([]any, error) {
	found = slices.DeleteFunc(found, func(target *model.Snapshot) bool { return target == nil })
	var recent map[model.Target][]model.Given
	limit, err := call.recent()
	if limit > 0 {
		recent, err = t.targets.Recent(call.ctx, model.TargetsIn(found), limit)
	}
	return viewAll(found, func(target *model.Snapshot) any {
		shown := newTargetJSON(target, call.caller)
		if limit > 0 {
			shown.Recent = viewAll(recent[target.Target], func(given model.Given) any {
				return gin.H{"member_id": given.Member, "reaction": given.Reaction}
			})
		}
		return shown
	}), err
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
