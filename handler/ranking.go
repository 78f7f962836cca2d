package handler

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/ranking"
	"github.com/likelock/likelock/service/targets"
)

// rankingRoutes gives rankings of targets and of members, and statistics.
type rankingRoutes struct {
	rankings *ranking.Reader
	targets  *targets.Service
}

// rankingQuery reads the parameters of a ranking, whose defaults are kind and by.
func rankingQuery(call *call, kind model.Kind, by string) (ranking.Query, error) {
	limit, err := call.limit(ranking.DefaultLimit)
	return ranking.Query{
		Kind: cmp.Or(model.Kind(call.query.Get("kind")), kind), By: cmp.Or(call.query.Get("by"), by),
		Window: cmp.Or(call.query.Get("window"), "24h"), Tag: call.query.Get("tag"), Limit: limit,
	}, err
}

// rankedJSON is a target's or a member's place.
type rankedJSON struct {
	Rank   int        `json:"rank"`
	Kind   model.Kind `json:"kind,omitempty"`
	ID     string     `json:"id,omitempty"`
	Member string     `json:"member_id,omitempty"`
	Count  int64      `json:"count"`
}

func replyRanking(c *gin.Context, window string, top []model.Ranked, name func(id string) rankedJSON) {
	items := make([]rankedJSON, len(top))
	for i, ranked := range top {
		items[i] = name(ranked.ID)
		items[i].Rank, items[i].Count = i+1, ranked.Count
	}
	reply(c, http.StatusOK, struct {
		Window string       `json:"window"`
		Items  []rankedJSON `json:"items"`
	}{window, items})
}

func (r rankingRoutes) ofTargets(c *gin.Context, call *call) error {
	query, err := rankingQuery(call, model.Board, model.Like)
	if err != nil {
		return err
	}
	top, err := r.rankings.Top(call.ctx, call.caller, query)
	if err == nil {
		replyRanking(c, query.Window, top, func(id string) rankedJSON { return rankedJSON{Kind: query.Kind, ID: id} })
	}
	return err
}

func (r rankingRoutes) ofMembers(c *gin.Context, call *call) error {
	query, err := rankingQuery(call, "", "score")
	if err != nil {
		return err
	}
	top, err := r.rankings.TopMembers(call.ctx, query)
	if err == nil {
		replyRanking(c, query.Window, top, func(id string) rankedJSON { return rankedJSON{Member: id} })
	}
	return err
}

// exchanges makes the step that says whose targets a member reacts to, or without given, who reacts to theirs.
func (r rankingRoutes) exchanges(given bool) stepFunc {
	return func(c *gin.Context, call *call) error {
		limit, limitErr := call.limit(model.DefaultPageSize)
		since, sinceErr := call.since()
		kind, kindErr := call.kind()
		if err := cmp.Or(limitErr, sinceErr, kindErr); err != nil {
			return err
		}
		query := ranking.ExchangeQuery{Member: call.caller.Member, Given: given, Kind: kind, Since: since, Limit: limit}
		items, err := r.rankings.Exchanges(call.ctx, query)
		if err == nil {
			reply(c, http.StatusOK, gin.H{"items": append([]model.Exchange{}, items...)})
		}
		return err
	}
}

func (r rankingRoutes) days(c *gin.Context, call *call) error {
	n, err := call.number("days", ranking.DefaultDays, ranking.MaxDays)
	if err != nil {
		return err
	}
	target, err := r.targets.Get(call.ctx, call.target, call.caller, model.OtherParts)
	if err != nil {
		return err
	}
	days, err := r.rankings.Days(call.ctx, target, n)
	if err == nil {
		reply(c, http.StatusOK, gin.H{"items": days})
	}
	return err
}

func (r rankingRoutes) received(c *gin.Context, call *call) error {
	kind, err := call.kind()
	if err != nil {
		return err
	}
	received, err := r.rankings.Received(call.ctx, call.caller, kind)
	if err == nil {
		reply(c, http.StatusOK, received)
	}
	return err
}
