package handler

import (
	"cmp"
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
)

// searchRoutes counts and ranks searches.
type searchRoutes struct {
	searches *search.Service
	rankings *search.Rankings
	shares   *limit.ListShares
}

type keywordJSON struct {
	Rank    int    `json:"rank,omitempty"`
	Keyword string `json:"keyword"`
	Count   *int64 `json:"count,omitempty"`
	Counted *bool  `json:"counted,omitempty"`
}

// queryKeyword makes the keyword parameter the request's keyword.
func queryKeyword(_ *gin.Context, call *call) (err error) {
	if len(call.query["keyword"]) > 1 {
		return model.InvalidError("the request names more than one keyword")
	}
	call.keyword, err = search.ParseKeyword(call.query.Get("keyword"))
	return err
}

// queryWord makes the word parameter the request's keyword.
func queryWord(_ *gin.Context, call *call) (err error) {
	call.keyword, err = search.ParseWord(call.query.Get("word"))
	return err
}

// bodyKeyword makes the keyword in the body the request's keyword.
func bodyKeyword(_ *gin.Context, call *call) error {
	var body struct {
		Keyword string `json:"keyword"`
	}
	err := call.decode(&body)
	if err == nil {
		call.keyword, err = search.ParseKeyword(body.Keyword)
	}
	return err
}

func (s searchRoutes) count(c *gin.Context, call *call) error {
	counted, err := s.searches.Count(call.ctx, call.caller, call.keyword)
	if err == nil {
		reply(c, http.StatusOK, keywordJSON{Keyword: string(call.keyword), Counted: &counted})
	}
	return err
}

func (s searchRoutes) total(c *gin.Context, call *call) error {
	count, err := s.searches.Total(call.ctx, call.keyword)
	if err == nil {
		reply(c, http.StatusOK, keywordJSON{Keyword: string(call.keyword), Count: &count})
	}
	return err
}

// editKeyword is the last step of the routes that forget, block or unblock a keyword or a word.
func editKeyword(edit func(context.Context, search.Keyword) error) stepFunc {
	return func(c *gin.Context, call *call) error {
		return replyDone(c, edit(call.ctx, call.keyword))
	}
}

func (s searchRoutes) blocklist(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := s.searches.Blocklist(call.ctx, paging)
	if err == nil {
		replyPage(c, page, func(keyword string) any { return keywordJSON{Keyword: keyword} })
	}
	return err
}

func (s searchRoutes) blockedWords(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := s.searches.BlockedWords(call.ctx, paging)
	if err == nil {
		replyPage(c, page, func(word string) any { return gin.H{"word": word} })
	}
	return err
}

func (s searchRoutes) rankingQuery(call *call) (q search.Query, err error) {
	q.Caller = call.caller
	if q.Window, err = search.ParseWindow(cmp.Or(call.query.Get("window"), "24h")); err != nil {
		return q, err
	}
	if q.Limit, err = call.limit(search.DefaultRankingSize); err != nil {
		return q, err
	}
	if len(call.query["prefix"]) > 1 {
		return q, model.InvalidError("the request names more than one prefix")
	}
	if q.Prefix, err = search.ParsePrefix(call.query.Get("prefix")); err != nil {
		return q, err
	}
	if q.HasPrefix() && !q.Caller.Backend && !s.rankings.HasFloor() {
		return q, forbidden("a prefix needs the API key unless --search-min-members is above 1, since it would let anyone list rare searches")
	}
	return q, nil
}

func (s searchRoutes) ranking(c *gin.Context, call *call) error {
	query, err := s.rankingQuery(call)
	if err != nil {
		return err
	}
	ranking, err := s.rankings.Top(call.ctx, query, s.shares)
	if err != nil {
		return err
	}
	items := make([]keywordJSON, len(ranking))
	for i, ranked := range ranking {
		items[i] = keywordJSON{Rank: i + 1, Keyword: ranked.Keyword, Count: &ranked.Count}
	}
	reply(c, http.StatusOK, struct {
		Window string        `json:"window"`
		Items  []keywordJSON `json:"items"`
	}{query.Window.Name, items})
	return nil
}
