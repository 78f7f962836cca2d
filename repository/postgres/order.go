package postgres

import (
	"context"
	"database/sql"
	"errors"

	"github.com/lib/pq"
)

// reorderTargets is how many targets one turn places anew after a change of their kind's settings.
const reorderTargets = 5000

// queueForOrders is a statement that has the next turn place some targets in the orders. rows has a column key.
func queueForOrders(rows string) string {
	return `INSERT INTO likelock.ranking_queue (size, targets, deltas)
		SELECT count(*), array_agg(key), '{}' FROM ` + rows + ` HAVING count(*) > 0`
}

// place sets the places of targets in the orders, from their present counts. A later change has its own entry in the
// queue. A target that has been deleted loses its place.
func (t *RankingTurn) place(ctx context.Context, keys pq.Int64Array) error {
	if len(keys) == 0 {
		return nil
	}
	// The votes are summed for each target by itself. Joined as a table, they can be planned as a loop within a loop.
	_, err := t.conn.ExecContext(ctx, `
		WITH found AS MATERIALIZED (
			SELECT asked.key, own.* FROM unnest($1::bigint[]) AS asked(key) LEFT JOIN LATERAL (
				SELECT shard, kind, id, created_at, counts FROM likelock.stored_targets
				WHERE key = asked.key AND shard = likelock.shard(asked.key) LIMIT 1) AS own ON true
		), weights AS MATERIALIZED (
			SELECT kind, name, weight FROM likelock.kind_reactions WHERE weight <> 0
		), unplaced AS (
			DELETE FROM likelock.orders WHERE target = ANY (ARRAY(SELECT key FROM found WHERE id IS NULL))
		)
		INSERT INTO likelock.orders AS stored (target, shard, kind, id, score, hot, best)
		SELECT key, shard, kind, id, score, likelock.hot(score, created_at, hot_hours), likelock.best(ups, downs)
		FROM found JOIN likelock.kinds ON name = kind, LATERAL (
			SELECT coalesce(sum(weight * count), 0)::bigint AS score,
				coalesce(sum(count::float8) FILTER (WHERE weight > 0), 0) AS ups,
				coalesce(sum(count::float8) FILTER (WHERE weight < 0), 0) AS downs
			FROM (SELECT weight, (counts ->> name)::bigint AS count FROM weights WHERE kind = found.kind OFFSET 0) AS own) AS votes
		ON CONFLICT (target, shard) DO UPDATE SET score = excluded.score, hot = excluded.hot, best = excluded.best
		WHERE (stored.score, stored.hot, stored.best) <> (excluded.score, excluded.hot, excluded.best)`, keys)
	return err
}

// Reorder places the next targets of a kind whose weights or hot_hours have changed. It locks no target.
func (t *RankingTurn) Reorder(ctx context.Context) error {
	// The lock keeps a change of the settings from starting the work again before this step has recorded its end.
	var (
		kind string
		keys pq.Int64Array
		last sql.NullString
	)
	err := t.conn.QueryRowContext(ctx, `
		SELECT name, next.* FROM (
			SELECT name, reordered_to FROM likelock.kinds WHERE reordered_to IS NOT NULL LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
		) AS changed, LATERAL (
			SELECT array_agg(key), CASE WHEN count(*) = $1 THEN max(id) END
			FROM (SELECT key, id FROM likelock.stored_targets WHERE kind = name AND id > reordered_to ORDER BY id LIMIT $1) AS some_targets
		) AS next`, reorderTargets).Scan(&kind, &keys, &last)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if err := t.place(ctx, keys); err != nil {
		return err
	}
	_, err = t.conn.ExecContext(ctx, `UPDATE likelock.kinds SET reordered_to = $2 WHERE name = $1`, kind, last)
	return err
}
