package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

const (
	// sortLimit is the most targets that are sorted by their own rows for each page, as long as an index has their order.
	sortLimit = 10_000
	// firstDepth is how many targets a filtered list first looks at in the order of an index.
	firstDepth = 1000
	// rankingLag is how far the rankings may be behind, and still give a list its order.
	rankingLag = 10 * time.Second
)

// ListFilter picks some targets of a kind. Each field picks all if it is empty.
type ListFilter struct {
	Parent model.Target
	Owner  string
	// A target must have one of Tags, and be in one of States.
	Tags   []string
	States []string
	// Since is the earliest time of creation.
	Since time.Time
}

// ListQuery picks and orders the targets of one kind.
type ListQuery struct {
	Spec  *model.KindSpec
	Order Order
	ListFilter
}

// Listed is a target, and its place in a list. That can be older than the target's counts.
type Listed struct {
	*model.Snapshot
	Position model.Position
}

type listedLine struct {
	// Line is empty for a target that a walk has passed over.
	Line string
	Rank any
	// Last marks the target at which a walk has reached its depth.
	Last bool
}

// List gives a page of targets.
//
// There are two ways to get one. Sorting all that the query picks is exact, and is quick if those are few. Walking
// an index of the order, and passing over what the query does not pick, is quick if those are many. The planner
// cannot tell which is the case where the filters go with the order, as old targets that are locked do. So List tries
// each way within a bound, and raises the bounds until one has worked.
func (s *Targets) List(ctx context.Context, q ListQuery, after model.Position, limit int) ([]Listed, error) {
	list := listing{lists: s.lists, ListQuery: q, ranks: q.Order.ranks(q.Spec), after: after, limit: limit}
	lines, err := list.page(ctx)
	page := make([]Listed, len(lines))
	for i, line := range lines {
		snapshot, err := parseLine(line.Line)
		if err != nil {
			return nil, err
		}
		page[i] = Listed{Snapshot: &snapshot, Position: positionAt(line.Rank, snapshot.ID)}
	}
	return page, err
}

// listing is the search for one page.
type listing struct {
	lists pg.Querier
	ListQuery
	ranks ranks
	after model.Position
	limit int
}

func (l listing) page(ctx context.Context) ([]listedLine, error) {
	if l.ranks.index == "" {
		return l.sort(ctx)
	}
	// Tags are left out here, because their index gives no target before it has found them all.
	untagged := l.ListFilter
	untagged.Tags = nil
	if worth, err := l.worthWalking(ctx, untagged, sortLimit); err != nil {
		return nil, err
	} else if !worth {
		return l.sort(ctx)
	}
	for depth := firstDepth; ; depth *= 10 {
		lines, err := l.walk(ctx, depth)
		cutShort := len(lines) > 0 && lines[len(lines)-1].Last
		lines = slices.DeleteFunc(lines, func(line listedLine) bool { return line.Line == "" })
		if err != nil || !cutShort || len(lines) == l.limit {
			return lines, err
		}
		if worth, err := l.worthWalking(ctx, l.ListFilter, 10*depth); err != nil {
			return nil, err
		} else if !worth {
			return l.sort(ctx)
		}
	}
}

// picks is the condition on a row of stored_targets. A statement is planned with its parameters, so the
// parts that do not apply fall away.
const picks = `kind = $1 AND ($3 = '' OR (parent_kind = $2 AND parent_id = $3)) AND ($4 = '' OR owner = $4)
	AND ($5::text[] IS NULL OR (tags && $5 AND tags <> '{}')) AND ($6::text[] IS NULL OR state = ANY ($6))
	AND ($7::timestamptz = '-infinity' OR created_at >= $7)`

// args gives the seven parameters of picks, and then more.
func (l listing) args(f ListFilter, more ...any) []any {
	return append([]any{
		string(l.Spec.Kind), string(f.Parent.Kind), f.Parent.ID, f.Owner, pq.StringArray(f.Tags), pq.StringArray(f.States), storedTime(f.Since),
	}, more...)
}

// pageArgs has the rank and the id that the page starts after as $8 and $9, its size as $10, and then more.
func (l listing) pageArgs(more ...any) []any {
	return l.args(l.ListFilter, append([]any{l.ranks.of(l.after), l.after.ID, l.limit}, more...)...)
}

// worthWalking says whether filter picks more than some number of targets, and the index of the order is up to date.
func (l listing) worthWalking(ctx context.Context, filter ListFilter, above int) (bool, error) {
	answer, err := pg.SelectWith[bool](ctx, l.lists, pg.Settings{"enable_seqscan", "off"}, `
		SELECT CASE
			WHEN $9 AND (rebuilt_to IS NOT NULL
				OR (SELECT at FROM likelock.ranking_queue ORDER BY serial LIMIT 1) < now() - make_interval(secs => $10)) THEN false
			ELSE (SELECT true FROM likelock.stored_targets WHERE `+picks+` OFFSET $8 LIMIT 1) IS NOT NULL END
		FROM likelock.ranking_turn`, l.args(filter, above, l.ranks.lags, rankingLag.Seconds())...)
	return len(answer) > 0 && answer[0], err
}

// sort orders all that the query picks by their own rows.
func (l listing) sort(ctx context.Context) ([]listedLine, error) {
	return pg.Select[listedLine](ctx, l.lists, `
		SELECT (SELECT line FROM likelock.find($1, page.id)), rank FROM (
			SELECT id, rank FROM (SELECT id, `+l.ranks.own+` AS rank FROM likelock.stored_targets WHERE `+picks+l.ranks.once+`) AS picked
			WHERE $9 = '' OR rank < $8 OR (rank = $8 AND id > $9)
			ORDER BY rank DESC, id LIMIT $10) AS page`, l.pageArgs()...)
}

// walk looks at up to depth targets in the order of the index.
//
// It takes the rest of the targets that have the rank which the last page ended with, then those with a lower one, and
// then those that the index lacks. Each part is read only if the page is not yet full.
func (l listing) walk(ctx context.Context, depth int) ([]listedLine, error) {
	indexed := func(condition string) string {
		return `(SELECT * FROM (` + l.ranks.index + `) AS indexed WHERE ` + condition + ` ORDER BY rank DESC, id OFFSET 0)`
	}
	// Given plain equality on the rank, the planner may take the primary key, and pass over the targets of every other rank.
	parts := indexed(`$9 <> '' AND rank BETWEEN $8 AND $8 AND id > $9`) + ` UNION ALL ` + indexed(`($9 = '' OR rank < $8)`)
	if l.ranks.lacksZeros {
		parts += ` UNION ALL (
			SELECT id, key, 0 FROM likelock.stored_targets AS own
			WHERE kind = $1 AND id > CASE $8 WHEN 0 THEN $9 ELSE '' END AND NOT EXISTS (
				SELECT FROM (` + l.ranks.index + `) AS indexed
				WHERE id > CASE $8 WHEN 0 THEN $9 ELSE '' END AND id = own.id AND target = own.key)
			ORDER BY id OFFSET 0)`
	}
	// The last part passes over the targets that are in the index, which a merge join does fastest.
	merging := pg.Settings{"enable_nestloop", "off", "enable_hashjoin", "off", "max_parallel_workers_per_gather", "0"}
	// The filters are in a CASE, which leaves the planner only the index by key.
	return pg.SelectWith[listedLine](ctx, l.lists, slices.Concat(pg.IndexesOnly, merging), `
		SELECT coalesce(line, '') AS line, rank, n = $11 AS last FROM (
			SELECT rank, row_number() OVER (ROWS UNBOUNDED PRECEDING) AS n, (
				SELECT CASE WHEN `+picks+` THEN likelock.line(own) END AS line FROM likelock.stored_targets AS own
				WHERE key = walked.target AND shard = likelock.shard(walked.target))
			FROM (`+parts+` LIMIT $11) AS walked OFFSET 0) AS looked
		WHERE line IS NOT NULL OR n = $11 LIMIT $10`, l.pageArgs(depth)...)
}
