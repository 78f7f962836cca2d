package search

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

const (
	// retentionPause comes before each step, and lets flushes in between.
	retentionPause = 200 * time.Millisecond
	// retentionInterval is the rest between two passes over the keywords.
	retentionInterval = 24 * time.Hour
	// retentionRetry is the rest after a step that failed.
	retentionRetry = 10 * time.Second
)

// Retention removes rare keywords. It passes over all keywords in small steps, when the
// server starts and then daily. Servers need not take turns: a keyword is removed only once.
type Retention struct {
	flusher  *Flusher
	rarity   postgres.Rarity
	onRemove func(keywords int64)
	log      *slog.Logger
	running  *background.Group

	// after is the last keyword that this pass has looked at, and removed how many it has removed.
	after   string
	removed int64
	next    time.Time
}

// StartRetention removes the keywords that rarity picks until Stop, and tells onRemove of each step.
func StartRetention(flusher *Flusher, rarity postgres.Rarity, onRemove func(keywords int64), log *slog.Logger) *Retention {
	r := &Retention{flusher: flusher, rarity: rarity, onRemove: onRemove, log: log, running: background.NewGroup()}
	failures := &background.FailureLog{
		Log: log, Level: slog.LevelWarn,
		Failed: "cannot remove rare keywords; it will be tried again", Recovered: "rare keywords are being removed again",
	}
	r.running.Every(retentionPause, func(ctx context.Context) {
		if time.Now().Before(r.next) {
			return
		}
		err := r.step(ctx)
		if failures.Report(ctx, err); err != nil {
			r.next = time.Now().Add(retentionRetry)
		}
	})
	return r
}

// Stop ends the pass under way.
func (r *Retention) Stop() {
	r.running.Stop()
	if r.removed > 0 {
		r.logRemoved()
	}
}

func (r *Retention) step(ctx context.Context) error {
	rare, last, err := r.flusher.db.FindRare(ctx, r.rarity, r.after)
	if err == nil && len(rare) > 0 {
		err = r.remove(ctx, rare)
	}
	if err != nil {
		return err
	}
	if r.after = last; last == "" {
		r.logRemoved()
		r.removed, r.next = 0, time.Now().Add(retentionInterval)
	}
	return nil
}

func (r *Retention) logRemoved() {
	r.log.Info("removed rare keywords", "keywords", r.removed, "searches_below", r.rarity.Below, "days", r.rarity.Days)
}

// remove takes keywords, which are in order, out of PostgreSQL and then out of the ranking
// of all time. They are in no other. If it stops in between, that ranking's next step mends it.
func (r *Retention) remove(ctx context.Context, keywords []string) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	var removed int64
	err := retryBusy(ctx, func(ctx context.Context) (err error) {
		removed, err = r.flusher.db.RemoveRare(ctx, r.rarity, keywords)
		return err
	})
	if err != nil {
		return err
	}
	r.removed += removed
	r.onRemove(removed)

	ranked, err := r.flusher.redis.RankedKeywords(ctx, model.AllTimeSearches())
	if err != nil {
		return err
	}
	return r.flusher.rerank(ctx, slices.DeleteFunc(ranked, func(keyword string) bool {
		_, found := slices.BinarySearch(keywords, keyword)
		return !found
	}))
}
