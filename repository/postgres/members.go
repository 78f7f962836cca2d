package postgres

import (
	"context"
	"time"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// MemberPick picks some of a member's reactions.
type MemberPick struct {
	Member string
	// Until is the time of the latest.
	Until time.Time
	// Since, unless nil, is that of the earliest, and leaves out those without a time.
	Since *time.Time
	// Owner, unless empty, is the member whose targets they are on.
	Owner      string
	PublicOnly bool
}

// LatestOf gives a time by which all of a member's stored reactions were made. That is the present, unless the clock of
// Redis or of a caller is ahead.
func (s *Targets) LatestOf(ctx context.Context, member string) (time.Time, error) {
	latest, err := pg.SelectByIndex[time.Time](ctx, s.db.Reads, `
		SELECT greatest(clock_timestamp(), max(reacted_at)) FROM likelock.stored_reactions WHERE member_id = $1 AND kind <> ''`, member)
	if err != nil {
		return time.Time{}, err
	}
	return latest[0], nil
}

// SomeOfMember lists up to limit of the reactions that pick picks, after the given one in the order of an index. Those
// whose targets have been deleted have no id, and it deletes them.
func (s *Targets) SomeOfMember(ctx context.Context, pick MemberPick, after model.Given, limit int) (given []model.Given, err error) {
	// A ctid is unique only within a partition, so the target is checked too, in a form that no index can serve.
	err = s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		given = nil
		return tx.conn.SelectContext(ctx, &given, `
			WITH picked AS MATERIALIZED (
				SELECT given.*, own.id FROM (
					SELECT ctid AS place, target AS key, kind, reaction, member_id, reacted_at, NOT timed AS untimed
					FROM likelock.stored_reactions
					WHERE member_id = $1 AND kind <> '' AND (kind, reaction, reacted_at, target) > ($6, $7, $8::timestamptz, $9)
						AND reacted_at <= $2 AND ($3::timestamptz IS NULL OR (timed AND reacted_at >= $3))
						AND NOT ($5 AND (kind, reaction) IN (SELECT kind, name FROM likelock.kind_reactions WHERE private))
					ORDER BY kind, reaction, reacted_at, target OFFSET 0
				) AS given LEFT JOIN LATERAL (
					SELECT id, owner FROM likelock.stored_targets WHERE key = given.key AND shard = likelock.shard(given.key) LIMIT 1
				) AS own ON true
				WHERE $4 IN ('', own.owner) LIMIT $10
			), swept AS (
				DELETE FROM likelock.stored_reactions USING picked WHERE id IS NULL AND ctid = place AND (target = key) IS TRUE
			)
			SELECT kind, coalesce(id, '') AS id, key, reaction, member_id, reacted_at, untimed FROM picked`,
			pick.Member, pick.Until, pick.Since, pick.Owner, pick.PublicOnly,
			string(after.Kind), after.Reaction, storedTime(after.At), after.Key, limit)
	})
	return given, err
}

// SomeOwned lists up to limit of the targets that a member owns.
func (s *Targets) SomeOwned(ctx context.Context, member string, limit int) ([]model.Target, error) {
	return pg.SelectByIndex[model.Target](ctx, s.db.Jobs, `SELECT kind, id FROM likelock.stored_targets WHERE owner = $1 LIMIT $2`, member, limit)
}

// Summary says how much is stored about a member.
func (s *Targets) Summary(ctx context.Context, member string) (model.MemberSummary, error) {
	summary, err := pg.Get[model.MemberSummary](ctx, s.db.Lists, `
		SELECT EXISTS (SELECT FROM likelock.bans WHERE member_id = $1) AS banned,
			(SELECT count(*) FROM likelock.reactions WHERE member_id = $1) AS reactions,
			(SELECT count(*) FROM likelock.stored_targets WHERE owner = $1) AS targets,
			(SELECT count(*) FROM likelock.voids WHERE member_id = $1) AS voids`, member)
	summary.Member = member
	return summary, err
}
