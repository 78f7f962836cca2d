package handler

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/likes"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/score"
)

// scoreRoutes gives rankings of targets, and statistics.
type scoreRoutes struct {
	scores *score.Reader
	reader *likes.Reader
}

type rankedJSON struct {
	Rank  int        `json:"rank"`
	Kind  model.Kind `json:"kind"`
	ID    string     `json:"id"`
	Count int64      `json:"count"`
}

func (s scoreRoutes) ranking(c *gin.Context, call *call) error {
	limit, err := call.limit(score.DefaultLimit)
	if err != nil {
		return err
	}
	query := score.Query{
		Kind: cmp.Or(model.Kind(call.query.Get("kind")), model.Board), By: cmp.Or(call.query.Get("by"), model.LikeName),
		Window: cmp.Or(call.query.Get("window"), "24h"), Tag: call.query.Get("tag"), Limit: limit,
	}
	ranking, err := s.scores.Top(call.ctx, call.caller, query)
	if err != nil {
		return err
	}
	items := make([]rankedJSON, len(ranking))
	for i, ranked := range ranking {
		items[i] = rankedJSON{Rank: i + 1, Kind: query.Kind, ID: ranked.ID, Count: ranked.Count}
	}
	reply(c, http.StatusOK, struct {
		Window string       `json:"window"`
		Items  []rankedJSON `json:"items"`
	}{query.Window, items})
	return nil
}

func (s scoreRoutes) days(c *gin.Context, call *call) error {
	n, err := call.number("days", score.DefaultDays, score.MaxDays)
	if err != nil {
		return err
	}
	target, err := s.reader.Get(call.ctx, call.target, call.caller, likes.Everything)
	if err != nil {
		return err
	}
	days, err := s.scores.Days(call.ctx, target.Spec, target.ID, n)
	if err == nil {
		reply(c, http.StatusOK, gin.H{"items": days})
	}
	return err
}

func (s scoreRoutes) received(c *gin.Context, call *call) error {
	kind := call.query.Get("kind")
	if err := model.CheckKind(kind); kind != "" && err != nil {
		return err
	}
	received, err := s.scores.Received(call.ctx, call.caller, model.Kind(kind))
	if err == nil {
		reply(c, http.StatusOK, received)
	}
	return err
}
