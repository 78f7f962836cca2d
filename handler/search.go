package handler

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/repository"
	"github.com/likelock/likelock/service"
)

type keywordJSON struct {
	Rank    int    `json:"rank,omitempty"`
	Keyword string `json:"keyword"`
	Count   *int64 `json:"count,omitempty"`
	Counted *bool  `json:"counted,omitempty"`
}

// queryKeyword makes the keyword parameter the request's keyword.
func queryKeyword(_ *gin.Context, call *call) (err error) {
	if len(call.query["keyword"]) > 1 {
		return service.InvalidError("the request names more than one keyword")
	}
	call.keyword, err = service.ParseKeyword(call.query.Get("keyword"))
	return err
}

// bodyKeyword makes the keyword in the body the request's keyword.
func bodyKeyword(_ *gin.Context, call *call) error {
	var body struct {
		Keyword string `json:"keyword"`
	}
	err := call.decode(&body)
	if err == nil {
		call.keyword, err = service.ParseKeyword(body.Keyword)
	}
	return err
}

// searchOnce answers a repeated search itself.
func (h *handler) searchOnce(c *gin.Context, call *call) error {
	ran, err := h.once(c, call, "search "+string(call.keyword), h.SearchWindow)
	if !ran && err == nil {
		c.Abort()
		reply(c, http.StatusOK, keywordJSON{Keyword: string(call.keyword), Counted: new(false)})
	}
	return err
}

func (h *handler) search(c *gin.Context, call *call) error {
	err := h.service.Search(call.ctx, call.keyword)
	if err == nil {
		reply(c, http.StatusOK, keywordJSON{Keyword: string(call.keyword), Counted: new(true)})
	}
	return err
}

func (h *handler) searchCount(c *gin.Context, call *call) error {
	count, err := h.service.SearchCount(call.ctx, call.keyword)
	if err == nil {
		reply(c, http.StatusOK, keywordJSON{Keyword: string(call.keyword), Count: &count})
	}
	return err
}

// editKeyword is the handler of forget, block and unblock.
func editKeyword(edit func(context.Context, service.Keyword) error) stepFunc {
	return func(c *gin.Context, call *call) error {
		err := edit(call.ctx, call.keyword)
		if err == nil {
			reply(c, http.StatusNoContent, nil)
		}
		return err
	}
}

func (h *handler) blocklist(c *gin.Context, call *call) error {
	paging, err := call.paging()
	if err != nil {
		return err
	}
	page, err := h.service.Blocklist(call.ctx, paging)
	if err == nil {
		replyPage(c, page, func(keyword string) any { return keywordJSON{Keyword: keyword} })
	}
	return err
}

func (h *handler) ranking(c *gin.Context, call *call) error {
	name, windows := cmp.Or(call.query.Get("window"), "24h"), repository.Windows()
	at := slices.IndexFunc(windows[:], func(window repository.Window) bool { return window.Name == name })
	if at < 0 {
		return service.Invalidf("window must be 1h, 24h, 7d or all, not %.40q", name)
	}
	limit, err := call.limit(service.DefaultRankingSize)
	if err != nil {
		return err
	}
	ranking, err := h.service.Ranking(call.ctx, windows[at], limit)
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
	}{name, items})
	return nil
}
