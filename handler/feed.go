package handler

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/likelock/likelock/service/feed"
	"github.com/likelock/likelock/service/model"
)

// feedRoutes switches and reads the change feed.
type feedRoutes struct {
	feed *feed.Feed
}

func (f feedRoutes) put(c *gin.Context, call *call) error {
	var body struct {
		Retention string `json:"retention"`
	}
	if err := call.decode(&body); err != nil {
		return err
	}
	retention, err := model.ParseDuration(body.Retention)
	if err != nil || retention < feed.MinRetention || retention > feed.MaxRetention {
		return model.Invalidf(`retention must be from 1h to 90d, as in {"retention":"7d"}, not %.40q`, body.Retention)
	}
	return replyDone(c, f.feed.Enable(call.ctx, retention))
}

func (f feedRoutes) delete(c *gin.Context, call *call) error {
	return replyDone(c, f.feed.Disable(call.ctx))
}

func (f feedRoutes) read(c *gin.Context, call *call) error {
	limit, err := call.number("limit", feed.DefaultLimit, feed.MaxLimit)
	if err != nil {
		return err
	}
	var wait time.Duration
	if text := call.query.Get("wait"); text != "" {
		if wait, err = time.ParseDuration(text); err != nil || wait < 0 || wait > feed.MaxWait {
			return model.Invalidf("wait must be a duration of up to %s, such as 20s, not %.40q", feed.MaxWait, text)
		}
	}
	page, err := f.feed.Read(call.ctx, call.query.Get("after"), limit, wait)
	if err == nil {
		reply(c, http.StatusOK, page)
	}
	return err
}
