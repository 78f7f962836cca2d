package postgres

import (
	"context"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Delete takes sealed rows away, and leaves their reactions to Sweep. announced is those of them that the
// change feed is to tell of.
func (tx *Tx) Delete(ctx context.Context, rows, announced []*model.Snapshot, cause model.Cause) error {
	if err := tx.exec(ctx, `SELECT pg_advisory_xact_lock_shared(likelock.feed_lock())`); err != nil {
		return err
	}
	// This is a second statement so that it sees whether the feed was turned on while the first one waited.
	return tx.exec(ctx, `
		WITH deleted AS (
			DELETE FROM likelock.stored_targets WHERE key = ANY ($1) RETURNING key, shard, kind, id, version, owner
		), recorded AS (
			INSERT INTO likelock.deleted_targets (key, shard, kind, id, version) SELECT key, shard, kind, id, version FROM deleted
		), unranked AS (
			INSERT INTO likelock.ranking_queue (size, targets) VALUES (cardinality($1::bigint[]), $1)
		)
		INSERT INTO likelock.changes (size, kind, cause, owners, ids)
		SELECT count(*), kind, $3, jsonb_object_agg(id, owner) FILTER (WHERE owner IS NOT NULL), array_agg(id ORDER BY id) FROM deleted
		WHERE key = ANY ($2) AND (SELECT retention IS NOT NULL FROM likelock.feed) GROUP BY kind`,
		keysOf(rows), keysOf(announced), string(cause))
}

// DeletedVersions gives the last version of each recorded delete of target that had one.
func (tx *Tx) DeletedVersions(ctx context.Context, target model.Target) (versions []int64, err error) {
	err = tx.conn.SelectContext(ctx, &versions, `
		SELECT version FROM likelock.deleted_targets WHERE kind = $1 AND id = $2 AND version <> 0`, string(target.Kind), target.ID)
	return versions, err
}

// One step of a sweep takes up to this many deleted targets, and removes up to this many of their reactions.
const (
	sweepTargets   = 1000
	sweepReactions = 5000
)

// Unswept says whether there is work for Sweep. It writes nothing, so an idle database stays idle.
func (s *Targets) Unswept(ctx context.Context) (bool, error) {
	answer, err := pg.SelectByIndex[bool](ctx, s.db.Reads, `
		SELECT EXISTS (SELECT FROM likelock.deleted_targets WHERE swept_to IS NOT NULL)
			OR EXISTS (SELECT FROM likelock.deleted_targets WHERE swept_to IS NULL AND deleted_at < now() - make_interval(secs => $1))`,
		model.DeletesKept.Seconds())
	return err == nil && answer[0], err
}

// Sweep removes some reactions of deleted targets, and some records of deletes that are too old to keep.
// more says that there may be others. Any number of servers may call it at once.
func (s *Targets) Sweep(ctx context.Context) (more bool, err error) {
	// Each step goes on from the member that the last one reached, and so does not pass over its dead rows.
	// A ctid is unique only within a partition, so the target is checked too, in a form that no index can serve.
	err = s.Job(ctx, func(ctx context.Context, tx *Tx) error {
		return tx.conn.GetContext(ctx, &more, `
			WITH next AS MATERIALIZED (
				SELECT key, shard, swept_to FROM likelock.deleted_targets WHERE swept_to IS NOT NULL
				ORDER BY deleted_at LIMIT $1 FOR UPDATE SKIP LOCKED
			), picked AS MATERIALIZED (
				SELECT key, place, member_id FROM next, LATERAL (
					SELECT ctid AS place, member_id FROM likelock.stored_reactions
					WHERE target = next.key AND shard = next.shard AND member_id >= next.swept_to ORDER BY member_id OFFSET 0) AS reactions
				LIMIT $2
			), removed AS (
				DELETE FROM likelock.stored_reactions USING picked WHERE ctid = picked.place AND (target = picked.key) IS TRUE
			), unvoided AS (
				DELETE FROM likelock.voided_reactions WHERE target = ANY (ARRAY(SELECT key FROM next))
			), reached AS (
				SELECT key, shard, CASE WHEN (SELECT count(*) FROM picked) = $2 THEN max(member_id) END AS member_id
				FROM next LEFT JOIN picked USING (key) GROUP BY key, shard
				HAVING count(member_id) > 0 OR (SELECT count(*) FROM picked) < $2
			), noted AS (
				UPDATE likelock.deleted_targets AS deleted SET swept_to = reached.member_id FROM reached
				WHERE deleted.key = reached.key AND deleted.shard = reached.shard
			), forgotten AS (
				DELETE FROM likelock.deleted_targets WHERE key = ANY (ARRAY(
					SELECT key FROM likelock.deleted_targets WHERE swept_to IS NULL AND deleted_at < now() - make_interval(secs => $3)
					LIMIT $1 FOR UPDATE SKIP LOCKED))
				RETURNING true
			)
			SELECT EXISTS (SELECT FROM next) OR EXISTS (SELECT FROM forgotten)`,
			sweepTargets, sweepReactions, model.DeletesKept.Seconds())
	})
	return more, err
}
