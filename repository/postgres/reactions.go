package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Queries here repeat the conditions of the partial indexes that they are meant to use: reaction <> '' for the one
// by target and time, and kind <> '' for the one by member.

// timeOf is at, or for the start of a list a time after every reaction.
func timeOf(at time.Time, id string) any {
	if id == "" {
		return "infinity"
	}
	return at
}

// Reactions lists the members who gave a target one reaction, newest first.
func (s *Targets) Reactions(ctx context.Context, target model.Target, reaction string, after model.Position, limit int) ([]model.Given, error) {
	return selectReactions(ctx, s.lists, []model.Target{target}, reaction, after, limit)
}

// ReactionsToLoad is Reactions for each of targets, for a load into Redis. Writes wait for
// that, so it does not queue behind callers' lists.
func (s *Targets) ReactionsToLoad(ctx context.Context, targets []model.Target, reaction string, after model.Position, limit int) ([]model.Given, error) {
	return selectReactions(ctx, s.db.Reads, targets, reaction, after, limit)
}

func selectReactions(ctx context.Context, pool pg.Querier, targets []model.Target, reaction string, after model.Position, limit int) ([]model.Given, error) {
	kinds, ids := columns(targets)
	return pg.SelectByIndex[model.Given](ctx, pool, `
		SELECT asked.*, newest.* FROM unnest($1::text[], $2::text[]) AS asked(kind, id), likelock.find(asked.kind, asked.id) AS found, LATERAL (
			SELECT member_id, reacted_at FROM likelock.stored_reactions
			WHERE target = found.key AND shard = found.shard AND reaction = $3 AND reaction <> ''
				AND (reacted_at, member_id) < ($4::timestamptz, $5)
			ORDER BY reacted_at DESC, member_id DESC LIMIT $6) AS newest`,
		kinds, ids, reaction, timeOf(after.At, after.ID), after.ID, limit)
}

// Recent lists up to limit of the newest reactions of each of targets that are not private. Each target's are
// together, newest first.
func (s *Targets) Recent(ctx context.Context, targets []model.Target, limit int) ([]model.Given, error) {
	kinds, ids := columns(targets)
	return pg.SelectByIndex[model.Given](ctx, s.db.Reads, `
		SELECT asked.*, recent.* FROM unnest($1::text[], $2::text[]) AS asked(kind, id), likelock.find(asked.kind, asked.id) AS found, LATERAL (
			SELECT newest.* FROM jsonb_object_keys(found.counts) AS given(name), LATERAL (
				SELECT reaction, member_id, reacted_at FROM likelock.stored_reactions
				WHERE target = found.key AND shard = found.shard AND reaction = given.name AND reaction <> ''
				ORDER BY reacted_at DESC, member_id DESC LIMIT $3) AS newest
			WHERE (SELECT NOT private FROM likelock.kind_reactions WHERE kind = asked.kind AND name = given.name)
			ORDER BY reacted_at DESC, member_id DESC, reaction LIMIT $3) AS recent`, kinds, ids, limit)
}

// ReactionFilter picks some of a member's reactions. An empty field picks all.
type ReactionFilter struct {
	Kinds    []model.Kind
	Reaction string
	// WithHidden includes those to hidden targets.
	WithHidden bool
}

// MemberReactions lists a member's reactions, by time, kind, reaction and key, all falling. It starts after the given
// one, or with the newest if that has no id. The cursors of earlier releases have no key, so that is then looked up.
func (s *Targets) MemberReactions(ctx context.Context, member string, filter ReactionFilter, after model.Given, limit int) ([]model.Given, error) {
	return pg.Select[model.Given](ctx, s.lists, `
		SELECT * FROM likelock.member_reactions($1, $2, $3, $4, $5, $6, $7,
			coalesce(nullif($8::bigint, 0), (SELECT key FROM likelock.find($6, $9)), 0), $10)`,
		member, pq.Array(append([]model.Kind{}, filter.Kinds...)), filter.Reaction, filter.WithHidden,
		timeOf(after.At, after.ID), string(after.Kind), after.Reaction, after.Key, after.ID, limit)
}

// SomeOfMember lists up to limit of a member's reactions. It deletes those among them whose targets have
// been deleted, and leaves them out. more says that it has reached the limit.
func (s *Targets) SomeOfMember(ctx context.Context, member string, limit int) (given []model.Given, more bool, err error) {
	err = s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		given = nil
		return tx.conn.SelectContext(ctx, &given, `
			WITH some_given AS MATERIALIZED (
				SELECT ctid AS place, target, kind, reaction,
					(SELECT id FROM likelock.stored_targets WHERE key = given.target AND shard = given.shard)
				FROM likelock.stored_reactions AS given WHERE member_id = $1 AND kind <> '' ORDER BY kind, reaction LIMIT $2
			), swept AS (
				DELETE FROM likelock.stored_reactions AS given USING some_given
				WHERE id IS NULL AND ctid = place AND (given.target = some_given.target) IS TRUE
			)
			SELECT kind, coalesce(id, '') AS id, reaction FROM some_given`, member, limit)
	})
	more = len(given) == limit
	return slices.DeleteFunc(given, func(g model.Given) bool { return g.IsZero() }), more, err
}

// Holder is a member of the target with a key.
type Holder struct {
	Key    int64
	Member string
}

// Held gives the stored reactions of each of members to the target at the same position in keys.
func (tx *Tx) Held(ctx context.Context, keys []int64, members []string) (map[Holder][]model.Given, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var rows []model.Given
	err := tx.conn.SelectContext(ctx, &rows, `
		SELECT key, held.* FROM unnest($1::bigint[], $2::text[]) AS asked(key, member), LATERAL (
			SELECT reaction, member_id, reacted_at, NOT timed AS untimed FROM likelock.stored_reactions
			WHERE target = asked.key AND shard = likelock.shard(asked.key) AND member_id = asked.member OFFSET 0) AS held`,
		pq.Int64Array(keys), pq.StringArray(members))
	held := map[Holder][]model.Given{}
	for _, row := range rows {
		holder := Holder{row.Key, row.Member}
		held[holder] = append(held[holder], row)
	}
	return held, err
}
