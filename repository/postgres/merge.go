package postgres

import (
	"context"

	"github.com/likelock/likelock/service/model"
)

// SomeOfTarget lists up to limit of the reactions to a locked row, by member, starting with the given one.
func (tx *Tx) SomeOfTarget(ctx context.Context, row *model.Snapshot, from string, limit int) (given []model.Given, err error) {
	err = tx.conn.SelectContext(ctx, &given, `
		SELECT target AS key, reaction, member_id, reacted_at, NOT timed AS untimed FROM likelock.stored_reactions
		WHERE target = $1 AND shard = likelock.shard($1::bigint) AND member_id >= $2 ORDER BY member_id LIMIT $3`, row.Key, from, limit)
	for i := range given {
		given[i].Target = row.Target
	}
	return given, err
}

// HasBelow says whether some target is that many levels below target. Its children are one level below it.
func (tx *Tx) HasBelow(ctx context.Context, target model.Target, levels int) (found bool, err error) {
	err = tx.conn.GetContext(ctx, &found, `
		WITH RECURSIVE below(kind, id, level) AS (
			SELECT $1::text COLLATE "C", $2::text COLLATE "C", 0
			UNION ALL
			SELECT child.kind, child.id, level + 1 FROM below, LATERAL (
				SELECT kind, id FROM likelock.stored_targets WHERE parent_kind = below.kind AND parent_id = below.id OFFSET 0) AS child)
		SELECT EXISTS (SELECT FROM below WHERE level = $3)`, string(target.Kind), target.ID, levels)
	return found, err
}

// MoveHistory gives into the days of the views of from, and what voids hold of it. Both rows are locked, and into has
// been given those views without a time. If a void holds different reactions of a group on the two, that of into stands.
func (tx *Tx) MoveHistory(ctx context.Context, from, into *model.Snapshot) error {
	// One statement sees the buckets and the queue at one moment, so it finds each view once.
	return tx.exec(ctx, `
		WITH views AS (
			SELECT at, sum(count)::bigint AS count FROM (
				SELECT target, name, starts_at, count FROM likelock.ranking_buckets WHERE target = $1 AND shard = likelock.shard($1::bigint)
				UNION ALL
				SELECT unnest(targets), unnest(names), unnest(times), unnest(deltas) FROM likelock.ranking_queue WHERE $1 = ANY (targets)
			) AS parts(target, name, at, count) WHERE target = $1 AND name = 'views' AND isfinite(at) GROUP BY at
		), dated AS (
			INSERT INTO likelock.ranking_queue (size, targets, names, deltas, times)
			SELECT count(*), array_agg($2::bigint), array_agg('views'::text), array_agg(count), array_agg(at)
			FROM (TABLE views UNION ALL SELECT '-infinity', -count FROM views) AS moved HAVING count(*) > 0
		), voided AS (
			DELETE FROM likelock.voided_reactions WHERE target = $1 RETURNING *
		)
		INSERT INTO likelock.voided_reactions AS stored (target, shard, void, reaction, reacted_at, timed)
		SELECT $2, likelock.shard($2::bigint), void, reaction, reacted_at, timed FROM voided
		WHERE NOT EXISTS (
			SELECT FROM likelock.kind_reactions AS own
			JOIN likelock.kind_reactions AS rival USING (kind, group_name)
			JOIN likelock.voided_reactions AS held ON held.reaction = rival.name
			WHERE kind = $3 AND group_name <> '' AND own.name = voided.reaction AND rival.name <> own.name
				AND held.target = $2 AND held.void = voided.void)
		ON CONFLICT (target, void, reaction, shard) DO UPDATE SET reacted_at = excluded.reacted_at, timed = excluded.timed
		WHERE (NOT excluded.timed, excluded.reacted_at) < (NOT stored.timed, stored.reacted_at)`, from.Key, into.Key, string(from.Kind))
}
