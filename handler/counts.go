package handler

import (
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
)

// countRoutes reads many targets in one call.
type countRoutes struct {
	reader *likes.Reader
	lister *likes.Lister
}

func (r countRoutes) counts(c *gin.Context, call *call) error {
	named, err := call.lookup()
	if err != nil {
		return err
	}
	body := gin.H{}
	if len(named.targets) > 0 {
		if body["targets"], err = r.targets(call, named.targets); err != nil {
			return err
		}
	}
	for _, kind := range model.BuiltInKinds() {
		states, err := r.reader.GetMany(call.ctx, kind, named.ids[kind], call.caller, likes.LikesAndViews)
		if err != nil {
			return err
		}
		body[string(kind)+"s"] = viewAll(states, func(state model.State) any { return targetJSON(kind, state, call.caller.Member) })
	}
	reply(c, http.StatusOK, body)
	return nil
}

// targets gives those of targets that exist, in order. It takes one or two queries for each kind.
func (r countRoutes) targets(call *call, targets []model.Target) ([]*anyTargetJSON, error) {
	recentLimit, err := call.recent()
	if err != nil {
		return nil, err
	}
	found := map[model.Target]*anyTargetJSON{}
	for kind, ids := range model.IDsByKind(targets) {
		states, err := r.reader.GetMany(call.ctx, kind, ids, call.caller, likes.Everything)
		var recent map[string][]model.LikeRow
		if err == nil && recentLimit > 0 {
			recent, err = r.lister.Recent(call.ctx, states, recentLimit)
		}
		if err != nil {
			return nil, err
		}
		for _, state := range states {
			target := newAnyTargetJSON(state, call.caller)
			if recentLimit > 0 {
				target.Recent = viewAll(recent[state.ID], func(row model.LikeRow) any {
					return gin.H{"member_id": row.Member, "reaction": row.Reaction}
				})
			}
			found[model.Target{Kind: kind, ID: state.ID}] = target
		}
	}
	list := []*anyTargetJSON{}
	for _, target := range targets {
		if found[target] != nil {
			list = append(list, found[target])
		}
	}
	return list, nil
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
	if err != nil || n < 0 || n > likes.MaxRecent {
		return 0, model.Invalidf("recent must be a whole number from 0 to %d, not %.40q", likes.MaxRecent, text)
	}
	return n, nil
}
