package postgres

import (
	"context"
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

// PublicReactions lists a target's reactions that are not private, newest first. It starts after the given one, or
// with the newest if that has no member.
func (s *Targets) PublicReactions(ctx context.Context, target model.Target, after model.Given, limit int) ([]model.Given, error) {
	return selectPublic(ctx, s.lists, []model.Target{target}, after, limit)
}

// Recent is the first page of PublicReactions for each of targets. Each target's are together.
func (s *Targets) Recent(ctx context.Context, targets []model.Target, limit int) ([]model.Given, error) {
	return selectPublic(ctx, s.db.Reads, targets, model.Given{}, limit)
}

func selectPublic(ctx context.Context, pool pg.Querier, targets []model.Target, after model.Given, limit int) ([]model.Given, error) {
	kinds, ids := columns(targets)
	return pg.SelectByIndex[model.Given](ctx, pool, `
		SELECT asked.*, recent.* FROM unnest($1::text[], $2::text[]) AS asked(kind, id), likelock.find(asked.kind, asked.id) AS found, LATERAL (
			SELECT newest.* FROM jsonb_object_keys(found.counts) AS given(name), LATERAL (
				SELECT reaction, member_id, reacted_at FROM likelock.stored_reactions
				WHERE target = found.key AND shard = found.shard AND reaction = given.name AND reaction <> ''
					AND (reacted_at, member_id) <= ($4::timestamptz, $5) AND (reacted_at <> $4 OR member_id <> $5 OR reaction > $6)
				ORDER BY reacted_at DESC, member_id DESC LIMIT $3) AS newest
			WHERE (SELECT private FROM likelock.kind_reactions WHERE kind = asked.kind AND name = given.name) IS NOT TRUE
			ORDER BY reacted_at DESC, member_id DESC, reaction LIMIT $3) AS recent`,
		kinds, ids, limit, timeOf(after.At, after.Member), after.Member, after.Reaction)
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

// Holder is a member of the target with a key.
type Holder struct {
	Key    int64
	Member string
}

// HolderOf is the member and the target of g.
func HolderOf(g model.Given) Holder { return Holder{g.Key, g.Member} }

// Held gives, for each of given, all that its member has on the target with its key.
func (tx *Tx) Held(ctx context.Context, given []model.Given) (map[Holder][]model.Given, error) {
	var (
		held    = make(map[Holder][]model.Given, len(given))
		keys    pq.Int64Array
		members pq.StringArray
	)
	for _, g := range given {
		if _, asked := held[HolderOf(g)]; !asked {
			held[HolderOf(g)], keys, members = nil, append(keys, g.Key), append(members, g.Member)
		}
	}
	if len(keys) == 0 {
		return held, nil
	}
	var rows []model.Given
	err := tx.conn.SelectContext(ctx, &rows, `
		SELECT key, held.* FROM unnest($1::bigint[], $2::text[]) AS asked(key, member), LATERAL (
			SELECT reaction, member_id, reacted_at, NOT timed AS untimed FROM likelock.stored_reactions
			WHERE target = asked.key AND shard = likelock.shard(asked.key) AND member_id = asked.member OFFSET 0) AS held`,
		keys, members)
	for _, row := range rows {
		held[HolderOf(row)] = append(held[HolderOf(row)], row)
	}
	return held, err
}
