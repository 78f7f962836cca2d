package handler

import (
	"cmp"
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
)

// searchRoutes counts and ranks searches.
type searchRoutes struct {
	searches *search.Service
	rankings *search.Rankings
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

// editKeyword is the handler of forget, block and unblock.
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

func (s searchRoutes) ranking(c *gin.Context, call *call) error {
	window, err := search.ParseWindow(cmp.Or(call.query.Get("window"), "24h"))
	if err != nil {
		return err
	}
	limit, err := call.limit(search.DefaultRankingSize)
	if err != nil {
		return err
	}
	ranking, err := s.rankings.Top(call.ctx, window, limit)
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
	}{window.Name, items})
	return nil
}
