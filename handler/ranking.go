package handler

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/ranking"
	"github.com/likelock/likelock/service/targets"
)

// rankingRoutes gives rankings of targets, and statistics.
type rankingRoutes struct {
	rankings *ranking.Reader
	targets  *targets.Service
}

type rankedJSON struct {
	Rank  int        `json:"rank"`
	Kind  model.Kind `json:"kind"`
	ID    string     `json:"id"`
	Count int64      `json:"count"`
}

func (r rankingRoutes) ranking(c *gin.Context, call *call) error {
	limit, err := call.limit(ranking.DefaultLimit)
	if err != nil {
		return err
	}
	query := ranking.Query{
		Kind: cmp.Or(model.Kind(call.query.Get("kind")), model.Board), By: cmp.Or(call.query.Get("by"), model.Like),
		Window: cmp.Or(call.query.Get("window"), "24h"), Tag: call.query.Get("tag"), Limit: limit,
	}
	top, err := r.rankings.Top(call.ctx, call.caller, query)
	if err != nil {
		return err
	}
	items := make([]rankedJSON, len(top))
	for i, ranked := range top {
		items[i] = rankedJSON{Rank: i + 1, Kind: query.Kind, ID: ranked.ID, Count: ranked.Count}
	}
	reply(c, http.StatusOK, struct {
		Window string       `json:"window"`
		Items  []rankedJSON `json:"items"`
	}{query.Window, items})
	return nil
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
	kind := call.query.Get("kind")
	if err := model.CheckKind(kind); kind != "" && err != nil {
		return err
	}
	received, err := r.rankings.Received(call.ctx, call.caller, model.Kind(kind))
	if err == nil {
		reply(c, http.StatusOK, received)
	}
	return err
}
