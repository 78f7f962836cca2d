package ranking

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/model"
)

const (
	// A ranking of members is kept for keepFactor times as long as it took, within maxKeep. So a small site's
	// is fresh, and a large site's is within 30 s with the lag of the rankings.
	keepFactor = 50
	maxKeep    = 15 * time.Second
	// membersWait is how long one waits for those before it.
	membersWait = 20 * time.Second
)

// memberRankings keeps the rankings of members for a moment, since each reads every target that has a count in its window.
type memberRankings struct {
	// turn lets one be worked out at a time.
	turn chan struct{}
	mu   sync.Mutex
	kept map[postgres.MemberRankingQuery]keptRanking
}

type keptRanking struct {
	top   []model.Ranked
	until time.Time
}

func newMemberRankings() *memberRankings {
	return &memberRankings{turn: make(chan struct{}, 1), kept: map[postgres.MemberRankingQuery]keptRanking{}}
}

func (m *memberRankings) find(q postgres.MemberRankingQuery) (top []model.Ranked, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.kept, func(_ postgres.MemberRankingQuery, kept keptRanking) bool { return time.Now().After(kept.until) })
	kept, found := m.kept[q]
	return kept.top, found
}

func (m *memberRankings) get(ctx context.Context, store *postgres.Rankings, q postgres.MemberRankingQuery) ([]model.Ranked, error) {
	if top, found := m.find(q); found {
		return top, nil
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(membersWait):
		return nil, model.Overloadedf("this ranking of members has waited %s for others", membersWait)
	}
	if top, found := m.find(q); found {
		return top, nil
	}
	began := time.Now()
	top, err := store.TopMembers(ctx, q, model.MaxPageSize)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.kept[q] = keptRanking{top: top, until: began.Add(min(keepFactor*time.Since(began), maxKeep))}
	}
	return top, err
}

// TopMembers ranks the owners of targets by what those got, highest first. The query's kind may be empty for all.
func (r *Reader) TopMembers(ctx context.Context, q Query) ([]model.Ranked, error) {
	window, err := r.parse(ctx, &q)
	if err != nil {
		return nil, err
	}
	query := postgres.MemberRankingQuery{Kind: q.Kind, By: q.By, Window: window}
	if q.Kind != "" {
		_, err = r.kinds.Fresh(ctx, q.Kind, q.By)
	} else if q.By != score {
		err = r.kinds.AnyHas(ctx, q.By)
	}
	refusal, _ := errors.AsType[model.RefusedError](err)
	switch noReaction := refusal.Reason == model.ReactionNotFound; {
	case q.By == score && (noReaction || q.Kind == ""):
		query.By = ""
	case err != nil && (!noReaction || q.By != model.Views):
		return nil, err
	}
	top, err := r.members.get(ctx, r.store, query)
	return top[:min(len(top), q.Limit)], err
}

// ExchangeQuery picks the public reactions between one member and the others.
type ExchangeQuery = postgres.ExchangeQuery

// Exchanges says who reacts to a member's targets, or whose targets they react to, the most first.
func (r *Reader) Exchanges(ctx context.Context, q ExchangeQuery) ([]model.Exchange, error) {
	if q.Kind != "" {
		if _, err := r.kinds.Fresh(ctx, q.Kind, ""); err != nil {
			return nil, err
		}
	}
	return r.store.Exchanges(ctx, q)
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
		if own == nil {
			continue
		}
		received.Targets, received.Views = received.Targets+own[""], received.Views+own[model.Views]
		received.Score += spec.Score(own)
		for name, count := range spec.Visible(own, caller) {
			received.Reactions[name] += count
		}
	}
	return received, err
}
