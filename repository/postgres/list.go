package postgres

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

const (
	// sortLimit is the most targets of a kind that are sorted by their own counts for each page.
	sortLimit = 10_000
	// rankingLag is how far the rankings may be behind, and still give a list its order.
	rankingLag = 10 * time.Second
)

// ListQuery picks and orders the targets of one kind.
type ListQuery struct {
	Kind model.Kind
	// By is a reaction or "views" for the highest count first, or empty. Ties go by id.
	By string
	// Each of these picks all targets if it is empty.
	Owner, Tag string
	Parent     model.Target
}

// Listed is a target, and the number that its list is sorted by. That can be older than the target's counts.
type Listed struct {
	*model.Snapshot
	Rank int64
}

type listedLine struct {
	Line string
	Rank int64
}

// List gives a page of targets.
func (s *Targets) List(ctx context.Context, q ListQuery, after model.Position, limit int) ([]Listed, error) {
	read := s.listByOwnRows
	if q.By != "" && q == (ListQuery{Kind: q.Kind, By: q.By}) {
		ranked, err := s.goesByRankings(ctx, q.Kind)
		if err != nil {
			return nil, err
		}
		if ranked {
			read = s.listByRankings
		}
	}
	lines, err := read(ctx, q, after, limit)
	page := make([]Listed, len(lines))
	for i, line := range lines {
		snapshot, err := parseLine(line.Line)
		if err != nil {
			return nil, err
		}
		page[i] = Listed{Snapshot: &snapshot, Rank: line.Rank}
	}
	return page, err
}

// listByOwnRows sorts all that the query picks, unless the order is by id. The statement is planned
// with its parameters, so the conditions and the order that do not apply fall away.
func (s *Targets) listByOwnRows(ctx context.Context, q ListQuery, after model.Position, limit int) ([]listedLine, error) {
	return pg.Select[listedLine](ctx, s.lists, `
		SELECT likelock.line(target), rank FROM likelock.stored_targets AS target, LATERAL (
			SELECT CASE $2::text WHEN '' THEN 0 WHEN 'views' THEN view_count ELSE coalesce((counts ->> $2)::bigint, 0) END AS rank) AS ranked
		WHERE kind = $1 AND ($3 = '' OR owner = $3) AND ($4 = '' OR (tags @> ARRAY[$4::text] AND tags <> '{}'))
			AND ($6 = '' OR (parent_kind = $5 AND parent_id = $6))
			AND ($8 = '' OR rank < $7 OR (rank = $7 AND id > $8))
		ORDER BY rank DESC, id LIMIT $9`,
		string(q.Kind), q.By, q.Owner, q.Tag, string(q.Parent.Kind), q.Parent.ID, after.Rank, after.ID, limit)
}

// goesByRankings says whether a list of all of a kind's targets should take its order from the rankings. An
// index on the counts themselves would slow every like. The rankings have one, but are a little behind.
func (s *Targets) goesByRankings(ctx context.Context, kind model.Kind) (bool, error) {
	answer, err := pg.SelectByIndex[bool](ctx, s.lists, `
		SELECT CASE WHEN rebuilt_to IS NULL THEN
			(SELECT true FROM likelock.stored_targets WHERE kind = $1 ORDER BY id OFFSET $2 LIMIT 1) IS NOT NULL
			AND (SELECT at FROM likelock.ranking_queue ORDER BY serial LIMIT 1) < now() - make_interval(secs => $3) IS NOT TRUE
		ELSE false END FROM likelock.ranking_turn`, string(kind), sortLimit, rankingLag.Seconds())
	return len(answer) > 0 && answer[0], err
}

// listByRankings reads a page in the order of the ranking of all time.
//
// The page is the rest of the targets that have after's rank, then those with a lower one, and then those
// that are not ranked. Each part is read in the order of an index, and only if the page is not yet full.
func (s *Targets) listByRankings(ctx context.Context, q ListQuery, after model.Position, limit int) ([]listedLine, error) {
	const rankings = `FROM likelock.rankings WHERE kind = $1 AND name = $2 AND total > 0`
	ranked := func(condition string) string {
		return `(
			SELECT (SELECT line FROM likelock.find($1, ranked.id) WHERE key = ranked.target), total AS rank
			FROM (SELECT id, target, total ` + rankings + ` AND ` + condition + ` ORDER BY total DESC, id OFFSET 0) AS ranked OFFSET 0)`
	}
	below, unrankedAfter := after.Rank, ""
	switch {
	case after.ID == "":
		below = math.MaxInt64
	case after.Rank == 0:
		unrankedAfter = after.ID
	}
	// Given plain equality on the total, the planner may take the primary key, and pass over the targets of every other
	// rank. The last part passes over the targets that are ranked, which a merge join does fastest.
	merging := pg.Settings{"enable_nestloop", "off", "enable_hashjoin", "off", "max_parallel_workers_per_gather", "0"}
	return pg.SelectWith[listedLine](ctx, s.lists, slices.Concat(pg.IndexesOnly, merging), `
		SELECT * FROM (`+ranked(`total BETWEEN $3 AND $3 AND id > $4`)+` UNION ALL `+ranked(`total < $3`)+` UNION ALL (
			SELECT likelock.line(own), 0 FROM likelock.stored_targets AS own
			WHERE kind = $1 AND id > $5 AND NOT EXISTS (SELECT `+rankings+` AND id > $5 AND id = own.id AND target = own.key)
			ORDER BY id LIMIT $6)
		) AS parts WHERE line IS NOT NULL LIMIT $6`, string(q.Kind), q.By, below, after.ID, unrankedAfter, limit)
}
