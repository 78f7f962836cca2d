package search

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

// moment is the state of Redis and the revision in PostgreSQL, which together decide whether a ranking is up to date.
type moment struct {
	redisstore.SearchLog
	revision string
}

func (r *Rankings) look(ctx context.Context) (now moment, err error) {
	if now.SearchLog, err = r.redis.ReadLog(ctx, ""); err == nil {
		now.revision, err = r.db.Revision(ctx)
	}
	return now, err
}

// stamp changes with each step of the window, and when the tables are written by other means.
func (m moment) stamp(window model.SearchWindow, at time.Time) string {
	return window.Start(at).Format(time.RFC3339) + " " + m.revision
}

func (m moment) isStale(window model.SearchWindow) bool {
	built := m.Built[window.Name]
	return built != m.stamp(window, m.Now) && built != m.stamp(window, m.Now.Add(-window.Delay))
}

// build brings those of windows that are stale up to date, one after the other. The window of all time
// must come first. The blocklist is built with it, and without that a blocked keyword could enter any ranking.
func (r *Rankings) build(ctx context.Context, windows ...model.SearchWindow) error {
	for _, window := range windows {
		// After a loss of Redis every reader comes here, and one does the work.
		if err := r.building.Acquire(ctx, 1); err != nil {
			return model.Unavailable(fmt.Errorf("the rankings are being rebuilt: %w", err))
		}
		now, err := r.look(ctx)
		if err == nil && now.isStale(window) {
			err = r.buildOne(ctx, window, now)
		}
		r.building.Release(1)
		if err != nil {
			return err
		}
	}
	return nil
}

// buildOne works in place, and stops at the cheapest step that proves the ranking complete.
func (r *Rankings) buildOne(ctx context.Context, window model.SearchWindow, now moment) error {
	// The keywords in Redis go first. Their scores may be too high, and would push out the others.
	if err := r.recount(ctx, window); err != nil {
		return err
	}
	stamp := now.stamp(window, now.Now)
	sources := []model.SearchWindow{model.AllTimeSearches()}
	if !window.AllTime() {
		// If only time has passed, no count has risen, and the ranking's cutoff still holds.
		if strings.HasSuffix(now.Built[window.Name], " "+now.revision) {
			if done, err := r.redis.MarkBuilt(ctx, now.SearchLog, window, stamp, nil); done || err != nil {
				return err
			}
		}
		sources = append(sources, window)
	}

	// No keyword has more searches in a window than of all time, so a cutoff of all time holds for every
	// window. It is low enough when the window has much of all searches, and so would take long to read.
	for _, source := range sources {
		top, err := r.db.TopKeywords(ctx, source, now.Now)
		if err != nil {
			return err
		}
		var cutoff model.RankedKeyword
		if len(top) == model.SearchRankingSize {
			cutoff = top[len(top)-1]
		} else if source != window {
			continue // With so few keywords, the window is quick to read.
		}
		if err := r.flusher.rerank(ctx, keywordsOf(top)); err != nil {
			return err
		}
		if done, err := r.redis.MarkBuilt(ctx, now.SearchLog, window, stamp, &cutoff); done || err != nil {
			return err
		}
	}
	return nil // A store has changed meanwhile. The window stays stale, and is built again.
}

// recount sets the scores of the keywords that Redis has in a ranking. With the
// ranking of all time, it also brings Redis's copy of the blocklist up to date.
func (r *Rankings) recount(ctx context.Context, window model.SearchWindow) error {
	keywords, err := r.redis.RankedKeywords(ctx, window)
	if err != nil {
		return err
	}
	if window.AllTime() {
		blocked, err := r.db.WholeBlocklist(ctx)
		if err != nil {
			return err
		}
		copied, err := r.redis.BlockedKeywords(ctx)
		if err != nil {
			return err
		}
		keywords = slices.Concat(keywords, blocked, copied)
	}
	slices.Sort(keywords)
	return r.flusher.rerank(ctx, slices.Compact(keywords))
}
