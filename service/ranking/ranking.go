// Package ranking serves the rankings of targets, each target's daily counts and the totals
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
}

// NewReader returns a reader of store.
func NewReader(store *postgres.Rankings, kinds *targets.Kinds) *Reader {
	return &Reader{store: store, kinds: kinds}
}

// Query asks for a ranking. By is a reaction or "views", and Tag may be empty.
type Query struct {
	Kind            model.Kind
	By, Window, Tag string
	Limit           int
}

// Top ranks targets, highest first.
func (r *Reader) Top(ctx context.Context, caller model.Caller, q Query) ([]model.Ranked, error) {
	windows := postgres.RankingWindows()
	window := slices.IndexFunc(windows, func(w postgres.RankingWindow) bool { return w.Name == q.Window })
	if window < 0 {
		return nil, model.Invalidf("window must be 1h, 24h, 7d, 30d or all, not %.40q", q.Window)
	}
	err := model.CheckKind(string(q.Kind))
	if q.By != model.Views {
		err = cmp.Or(err, model.CheckReaction("reaction", q.By))
	}
	if q.Tag != "" {
		err = cmp.Or(err, model.CheckID("tag", q.Tag))
	}
	if err != nil {
		return nil, err
	}
	// The kinds are read afresh, since a reaction may have been deleted and added again as private.
	spec, err := r.kinds.Fresh(ctx, q.Kind, "")
	if err != nil {
		return nil, err
	}
	if q.By != model.Views {
		reaction, err := spec.Reaction(q.By)
		if err != nil {
			return nil, err
		}
		if reaction.Private && !caller.Backend {
			return nil, model.Refusef(model.Forbidden, "the reaction %s is private, so only the API key may rank by it", q.By)
		}
	}
	return r.store.Top(ctx, postgres.RankingQuery{Kind: q.Kind, By: q.By, Window: windows[window], Tag: q.Tag, Limit: q.Limit})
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
		if _, defined := day.Reactions[count.Name]; defined {
			day.Reactions[count.Name] = count.Count
		} else if count.Name == model.Views {
			day.Views = count.Count
		}
	}
	return days, nil
}

// Received sums the targets that the caller's member owns, of one kind unless that is empty.
// Its reactions are those of that kind, or else of the kinds of those targets, as far as the caller may see them.
func (r *Reader) Received(ctx context.Context, caller model.Caller, kind model.Kind) (model.Received, error) {
	received := model.Received{Reactions: map[string]int64{}}
	sums, err := r.store.Owned(ctx, caller.Member, kind, caller.Backend)
	if err != nil {
		return received, err
	}
	// The kinds are read after the counts, so that they know of every private reaction among those.
	specs, err := r.kinds.List(ctx)
	if err == nil && kind != "" {
		_, err = r.kinds.Current().Find(kind, "")
	}
	counts := map[model.Kind]map[string]int64{kind: {}}
	for _, sum := range sums {
		if counts[sum.Kind] == nil {
			counts[sum.Kind] = map[string]int64{}
		}
		counts[sum.Kind][sum.Name] = sum.Count
	}
	for _, spec := range specs {
		own := counts[spec.Kind]
		received.Targets, received.Views = received.Targets+own[""], received.Views+own[model.Views]
		for _, reaction := range spec.Reactions {
			if own != nil && (caller.Backend || !reaction.Private) {
				received.Reactions[reaction.Name] += own[reaction.Name]
			}
		}
	}
	return received, err
}
