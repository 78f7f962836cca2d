// Package ranking serves the rankings of targets and of members, each target's daily counts and the totals
// that a member's targets have received, and keeps the buckets behind those up to date.
//
// It needs PostgreSQL alone.
//
// It is not for other programs to import.
package ranking

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/targets"
)

// The sizes of a ranking and of a target's statistics.
const (
	DefaultLimit = 10
	DefaultDays  = 30
	MaxDays      = postgres.MaxDays
)

// Reader reads rankings and statistics.
type Reader struct {
	store *postgres.Rankings
	kinds *targets.Kinds
	// members has the latest rankings of members.
	members *memberRankings
}

// NewReader returns a reader of store.
func NewReader(store *postgres.Rankings, kinds *targets.Kinds) *Reader {
	return &Reader{store: store, kinds: kinds, members: newMemberRankings()}
}

// score is the name by which a ranking goes by weights, unless its kind has a reaction of that name.
const score = "score"

// Query asks for a ranking. By is a reaction, "views" or "score", and Tag may be empty.
type Query struct {
	Kind            model.Kind
	By, Window, Tag string
	Limit           int
}

// parse checks q's fields, and gives its window. It spells By as it is stored.
func (r *Reader) parse(ctx context.Context, q *Query) (window postgres.RankingWindow, err error) {
	windows := postgres.RankingWindows()
	i := slices.IndexFunc(windows, func(w postgres.RankingWindow) bool { return w.Name == q.Window })
	if i < 0 {
		return window, model.Invalidf("window must be 1h, 24h, 7d, 30d or all, not %.40q", q.Window)
	}
	if q.Kind != "" {
		err = model.CheckKind(string(q.Kind))
	}
	if q.Tag != "" {
		err = cmp.Or(err, model.CheckID("tag", q.Tag))
	}
	if err == nil && q.By != model.Views {
		q.By, err = r.kinds.ParseReaction(ctx, q.Kind, q.By)
	}
	return windows[i], err
}

// Top ranks targets, highest first.
func (r *Reader) Top(ctx context.Context, caller model.Caller, q Query) ([]model.Ranked, error) {
	window, err := r.parse(ctx, &q)
	if err != nil {
		return nil, err
	}
	// The kinds are read afresh, since a reaction may have been deleted and added again as private.
	spec, err := r.kinds.Fresh(ctx, q.Kind, "")
	if err != nil {
		return nil, err
	}
	weights := map[string]int64{q.By: 1}
	switch reaction, err := spec.Reaction(q.By); {
	case err != nil && q.By == score:
		clear(weights)
		for _, reaction := range spec.Reactions {
			if reaction.Weight != 0 {
				weights[reaction.Name] = reaction.Weight
			}
		}
	case err != nil && q.By != model.Views:
		return nil, err
	case reaction.Private && !caller.Backend:
		return nil, model.Refusef(model.Forbidden, "the reaction %s is private, so only the API key may rank by it", q.By)
	}
	return r.store.Top(ctx, postgres.RankingQuery{Kind: q.Kind, Weights: weights, Window: window, Tag: q.Tag, Limit: q.Limit})
}

// Days gives the last n days of a target, oldest first.
func (r *Reader) Days(ctx context.Context, target model.Snapshot, n int) ([]model.Day, error) {
	counts, today, err := r.store.Days(ctx, target.Key, n)
	if err != nil {
		return nil, err
	}
	days := make([]model.Day, n)
	for i := range days {
		days[i] = model.Day{Day: today.AddDate(0, 0, i+1-n).Format(time.DateOnly), Reactions: map[string]int64{}}
		for _, reaction := range target.Spec.Reactions {
			days[i].Reactions[reaction.Name] = 0
		}
	}
	for _, count := range counts {
		day := &days[n-1-count.Ago]
		if _, defined := day.Reactions[count.Name]; defined || (model.IsEmoji(count.Name) && count.Count > 0) {
			day.Reactions[count.Name] = count.Count
		} else if count.Name == model.Views {
			day.Views = count.Count
		}
	}
	return days, nil
}
