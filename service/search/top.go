package search

import (
	"context"
	"errors"
	"slices"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/limit"
	"github.com/likelock/likelock/service/model"
)

// maxCandidates is how far down PostgreSQL's ranking a read looks for keywords that have no blocked word.
const maxCandidates = 50_000

// Query asks for the top of a ranking.
type Query struct {
	Caller model.Caller
	Window model.SearchWindow
	Prefix model.KeywordPrefix
	Limit  int
}

// HasPrefix says whether the query asks for only some keywords.
func (q Query) HasPrefix() bool { return len(q.Prefix) > 0 }

// HasFloor says whether callers without the API key see only what several members have searched for.
func (r *Rankings) HasFloor() bool { return r.floor > 1 }

func (r *Rankings) floorFor(caller model.Caller) int {
	if caller.Backend {
		return 1
	}
	return r.floor
}

// Top is the most searched keywords that the caller may see. It takes them from Redis, and
// reads more for as long as some are left out. If a keyword that Redis lacks may then belong
// in the result, it also asks PostgreSQL, within the caller's share of the lists.
func (r *Rankings) Top(ctx context.Context, q Query, shares *limit.ListShares) (shown []model.RankedKeyword, err error) {
	if err := r.breaker.ErrFor(redisx.Searches); err != nil {
		return nil, err
	}
	r.reads.Add(1)
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	var (
		top   redisstore.TopSearches
		words *wordSet
	)
	for size := q.Limit; ; size *= 10 {
		if top, err = r.read(ctx, q, size); err != nil {
			return nil, err
		}
		if words, err = r.words.at(ctx, top.WordsVersion); err != nil {
			return nil, err
		}
		if shown, err = r.aboveFloor(ctx, allowed(top.Ranking, words), r.floorFor(q.Caller)); err != nil {
			return nil, err
		}
		if len(shown) >= q.Limit || len(top.Ranking) < size {
			break
		}
	}

	// With nothing left out, the update of the rankings has made sure that Redis has enough keywords.
	whole := top.Cutoff.Count == 0 || (!q.HasPrefix() && len(shown) == len(top.Ranking)) ||
		(len(shown) >= q.Limit && shown[q.Limit-1].Compare(top.Cutoff) <= 0)
	if !whole {
		if refusal := shares.Do(ctx, q.Caller, func() { shown, err = r.addStored(ctx, q, top, words, shown) }); refusal != nil {
			return nil, refusal
		}
	}
	if err == nil && len(shown) == 0 && !q.HasPrefix() && len(allowed(top.Ranking, words)) > 0 {
		r.warnOfFloor()
	}
	return shown[:min(len(shown), q.Limit)], err
}

// read builds the ranking first if Redis has just restarted or lost its data.
func (r *Rankings) read(ctx context.Context, q Query, size int) (redisstore.TopSearches, error) {
	for {
		top, err := r.redis.Top(ctx, q.Window, q.Prefix, size)
		if !errors.Is(err, model.ErrNotLoaded) {
			return top, err
		}
		if err := r.build(ctx, model.AllTimeSearches(), q.Window); err != nil {
			return top, err
		}
	}
}

// allowed leaves out the keywords that have a blocked word. It also leaves out those that format 1
// stored and that have no present spelling, or are not flushed yet: their present spelling may be blocked.
func allowed(ranking []model.RankedKeyword, words *wordSet) []model.RankedKeyword {
	return slices.DeleteFunc(slices.Clone(ranking), func(ranked model.RankedKeyword) bool {
		return model.Respell(ranked.Keyword) != ranked.Keyword || words.blocks(ranked.Keyword)
	})
}

func (r *Rankings) aboveFloor(ctx context.Context, ranking []model.RankedKeyword, floor int) ([]model.RankedKeyword, error) {
	if floor == 1 || len(ranking) == 0 {
		return ranking, nil
	}
	reached, err := r.db.AtFloor(ctx, keywordsOf(ranking), floor)
	return slices.DeleteFunc(ranking, func(ranked model.RankedKeyword) bool {
		_, found := slices.BinarySearch(reached, ranked.Keyword)
		return !found
	}), err
}

// addStored joins PostgreSQL's ranking to shown. Where both have a keyword, the higher
// count is the later one: each store has searches that the other has yet to learn of.
func (r *Rankings) addStored(ctx context.Context, q Query, top redisstore.TopSearches, words *wordSet, shown []model.RankedKeyword) ([]model.RankedKeyword, error) {
	for size := 2 * q.Limit; ; size = min(size*50, maxCandidates) {
		candidates, err := r.db.Matching(ctx, q.Window, top.Now, q.Prefix, r.floorFor(q.Caller), size)
		if err != nil {
			return nil, err
		}
		if stored := allowed(candidates, words); len(stored) >= q.Limit || len(candidates) < size || size == maxCandidates {
			shown = append(shown, stored[:min(len(stored), q.Limit)]...)
			break
		}
	}
	slices.SortFunc(shown, model.RankedKeyword.Compare)
	seen := map[string]bool{}
	return slices.DeleteFunc(shown, func(ranked model.RankedKeyword) bool {
		repeat := seen[ranked.Keyword]
		seen[ranked.Keyword] = true
		return repeat
	}), nil
}

func keywordsOf(ranking []model.RankedKeyword) []string {
	keywords := make([]string, len(ranking))
	for i, ranked := range ranking {
		keywords[i] = ranked.Keyword
	}
	return keywords
}
