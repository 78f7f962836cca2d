package postgres

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// OwnedSum is what the targets of one kind that a member owns have of one thing.
type OwnedSum struct {
	Kind model.Kind
	// Name is a reaction, "views", or empty for the number of the targets.
	Name  string
	Count int64
}

// Owned sums the counts of a member's targets, of one kind unless that is empty.
func (s *Rankings) Owned(ctx context.Context, member string, kind model.Kind, withHidden bool) ([]OwnedSum, error) {
	return pg.Select[OwnedSum](ctx, s.lists, `
		SELECT kind, name, sum(count) AS count FROM likelock.stored_targets, LATERAL (
			VALUES ('', 1), ('views', view_count)
			UNION ALL SELECT each.key, each.value::bigint FROM jsonb_each_text(counts) AS each) AS part(name, count)
		WHERE owner = $1 AND $2 IN ('', kind) AND ($3 OR state <> 'hidden') GROUP BY 1, 2`, member, string(kind), withHidden)
}

// MemberRankingQuery says what to rank the owners of targets by.
type MemberRankingQuery struct {
	// Kind is empty for all kinds.
	Kind model.Kind
	// By is a reaction, "views", or empty for the score.
	By     string
	Window RankingWindow
}

// TopMembers gives the owners whose targets have the highest sums above 0, without those that are hidden. It reads
// every target that has a count in the window, so it runs as a job.
func (s *Rankings) TopMembers(ctx context.Context, q MemberRankingQuery, limit int) ([]model.Ranked, error) {
	return pg.SelectWith[model.Ranked](ctx, s.db.Jobs, pg.Settings{"work_mem", "64MB"}, `
		SELECT * FROM (
			SELECT owner AS id, sum(`+q.Window.column+` * CASE $2 WHEN '' THEN weight ELSE 1 END)::bigint AS count
			FROM likelock.rankings AS ranked JOIN likelock.stored_targets AS own ON key = target AND own.shard = ranked.shard
			LEFT JOIN likelock.kind_reactions AS defined ON defined.kind = ranked.kind AND defined.name = ranked.name
			WHERE `+q.Window.column+` > 0 AND ($1 = '' OR ranked.kind = $1) AND CASE $2 WHEN '' THEN weight <> 0 ELSE ranked.name = $2 END
				AND owner IS NOT NULL AND state <> 'hidden'
			GROUP BY owner) AS sums
		WHERE count > 0 ORDER BY count DESC, id LIMIT $3`, string(q.Kind), q.By, limit)
}

// ExchangeQuery picks the public reactions between one member and the others.
type ExchangeQuery struct {
	Member string
	// Given picks those that the member has made, and not those on the member's targets.
	Given bool
	// Kind and Since pick all if they are zero. Since leaves out the reactions without a time.
	Kind  model.Kind
	Since time.Time
	Limit int
}

// Exchanges sums those reactions for each other member, the most first.
func (s *Rankings) Exchanges(ctx context.Context, q ExchangeQuery) ([]model.Exchange, error) {
	asked, other := "owner", "member_id"
	if q.Given {
		asked, other = other, asked
	}
	return pg.SelectWith[model.Exchange](ctx, s.lists, pg.Settings{"enable_seqscan", "off"}, `
		SELECT `+other+` AS member_id, count(*), coalesce(sum(weight), 0) AS score
		FROM likelock.stored_reactions AS given JOIN likelock.stored_targets AS own ON key = target AND own.shard = given.shard
		LEFT JOIN likelock.kind_reactions AS defined ON defined.kind = own.kind AND name = reaction
		WHERE `+asked+` = $1 AND owner IS NOT NULL AND given.kind <> '' AND private IS NOT TRUE AND ($2 = '' OR own.kind = $2)
			AND ($3::timestamptz = '-infinity' OR (timed AND reacted_at >= $3))
		GROUP BY 1 ORDER BY count DESC, 1 LIMIT $4`, q.Member, string(q.Kind), storedTime(q.Since), q.Limit)
}
