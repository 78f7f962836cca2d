package search

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

const keywordsPerHour = 200

// Quota limits the different keywords that are counted for a caller without the API key. Each
// new keyword is a row in PostgreSQL, so one token could otherwise fill the disk.
type Quota struct {
	redis    *redisstore.Searches
	breaker  *limit.Breaker
	onExcess func()
	log      *slog.Logger
	warnings rate.Sometimes
}

// NewQuota returns a quota in flusher's Redis. onExcess is told of each search that it leaves uncounted.
func NewQuota(flusher *Flusher, breaker *limit.Breaker, onExcess func(), log *slog.Logger) *Quota {
	return &Quota{
		redis: flusher.redis, breaker: breaker, onExcess: onExcess,
		log: log, warnings: rate.Sometimes{Interval: time.Minute},
	}
}

// admit says whether the quota lets this search be counted. An automated one is never counted,
// so it takes no room from the visitors at its address.
func (q *Quota) admit(ctx context.Context, caller model.Caller, keyword Keyword) (bool, error) {
	if caller.Backend || caller.Automated {
		return true, nil
	}
	// The quota needs some of the commands of the count-once windows.
	if err := q.breaker.ErrFor(redisx.Windows); err != nil {
		return false, err
	}
	admitted, err := q.redis.AdmitKeyword(context.WithoutCancel(ctx), caller, string(keyword), keywordsPerHour, time.Hour)
	if errors.Is(err, model.ErrOutcomeUnknown) {
		q.breaker.Trip(err)
	}
	if err != nil {
		return false, model.Unavailable(err) // The search itself has not been counted.
	}
	if !admitted {
		q.onExcess()
		q.warnings.Do(func() {
			q.log.Warn(fmt.Sprintf("a caller is over %d different keywords an hour, so its others are not counted", keywordsPerHour))
		})
	}
	return admitted, nil
}
