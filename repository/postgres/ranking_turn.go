package postgres

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
)

const (
	// foldChanges is the most changes that one turn takes from the queue, and ageBuckets the most buckets that it moves.
	foldChanges = 200_000
	ageBuckets  = 5000
	// One step of a rebuild takes this many targets, or fewer if they have more reactions than this.
	rebuildTargets   = 2000
	rebuildReactions = 20_000
)

// RankingBacklog is the work that waits for a turn.
type RankingBacklog struct {
	Now time.Time
	// Due says that the pause after the last turn is over.
	Due bool
	// These say that there is work for Fold, for Rebuild and for Reorder.
	Queued, Rebuilding, Reordering bool
	// Since is when the oldest change in the queue was made, or else Now.
	Since time.Time
	// Oldest has the start of the oldest bucket of each tier.
	Oldest pq.Float64Array
}

// Aged says whether a bucket has left its tier.
func (b RankingBacklog) Aged() bool {
	for i, edge := range edges(b.Now) {
		if b.Oldest[i] < float64(edge) {
			return true
		}
	}
	return false
}

// Backlog looks for work. It writes nothing, so an idle database stays idle.
func (s *Rankings) Backlog(ctx context.Context) (RankingBacklog, error) {
	// A turn that is due far ahead was set before the clock was put back.
	return pg.Get[RankingBacklog](ctx, s.db.Reads, `
		SELECT now(), due_at <= now() OR due_at > now() + '1 minute' AS due, rebuilt_to IS NOT NULL AS rebuilding,
			EXISTS (SELECT FROM likelock.kinds WHERE reordered_to IS NOT NULL) AS reordering,
			oldest.at IS NOT NULL AS queued, least(oldest.at, now()) AS since,
			ARRAY(
				SELECT coalesce((SELECT date_part('epoch', min(starts_at)) FROM likelock.ranking_buckets WHERE tier = n), 'infinity')
				FROM generate_series(1, $1::int) AS n) AS oldest
		FROM likelock.ranking_turn LEFT JOIN (SELECT at FROM likelock.ranking_queue ORDER BY serial LIMIT 1) AS oldest ON true`, len(tiers))
}

// RankingTurn is a transaction that holds the lock on likelock.ranking_turn, which every write of buckets, rankings and orders needs.
type RankingTurn struct {
	// now is the time by which the windows are placed. It is PostgreSQL's.
	now  time.Time
	conn *sqlx.Conn
}

// TakeTurn runs work in a turn, unless another server has one. work gives the
// pause that all servers keep before the next. It may be called again after a run that was rolled back.
func (s *Rankings) TakeTurn(ctx context.Context, work func(context.Context, *RankingTurn) (time.Duration, error)) error {
	return s.db.Jobs.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		turn := &RankingTurn{conn: conn}
		// The planner cannot tell how much an array holds, and the tables may have grown since they were last analyzed.
		err := conn.GetContext(ctx, &turn.now, `
			SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL work_mem = '32MB';
			SELECT now() FROM likelock.ranking_turn FOR UPDATE SKIP LOCKED`)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		pause, err := work(ctx, turn)
		if err == nil {
			_, err = conn.ExecContext(ctx, `UPDATE likelock.ranking_turn SET due_at = clock_timestamp() + make_interval(secs => $1)`, pause.Seconds())
		}
		return err
	})
}

// Fold moves the oldest part of the queue into the buckets, the rankings and the orders. more says that it left some.
func (t *RankingTurn) Fold(ctx context.Context) (more bool, err error) {
	var serials, afresh pq.Int64Array
	err = t.conn.QueryRowContext(ctx, `
		WITH oldest AS MATERIALIZED (
			SELECT serial, CASE WHEN deltas IS NULL THEN targets END AS afresh, sum(size) OVER (ORDER BY serial) - size AS before
			FROM likelock.ranking_queue ORDER BY serial LIMIT $2)
		SELECT ARRAY(SELECT serial FROM oldest WHERE before < $1), ARRAY(SELECT DISTINCT unnest(afresh) FROM oldest WHERE before < $1),
			count(*) = $2 OR coalesce(max(before), 0) >= $1
		FROM oldest`, foldChanges, foldChanges/10).Scan(&serials, &afresh, &more)
	if err != nil || len(serials) == 0 {
		return false, err
	}
	added, err := t.add(ctx, `
		taken AS (
			DELETE FROM likelock.ranking_queue WHERE serial = ANY ($3) RETURNING *
		), entries(target, name, at, delta, left_tier) AS (
			SELECT unnest(targets), unnest(names), unnest(times), unnest(deltas), NULL::int FROM taken WHERE deltas IS NOT NULL)`, serials)
	if err == nil {
		err = t.place(ctx, added.Targets)
	}
	if err != nil || len(afresh) == 0 {
		return more, err
	}
	return more, t.workOut(ctx, afresh)
}

// Age moves some of the buckets that have left their tier, those of the shortest window first. more says that there may be others.
func (t *RankingTurn) Age(ctx context.Context) (more bool, err error) {
	// A ctid is unique only within a partition, so the target is checked too, in a form that no index can serve.
	added, err := t.add(ctx, `
		picked AS MATERIALIZED (
			SELECT old.* FROM generate_series(cardinality($1::float8[]), 1, -1) AS n, LATERAL (
				SELECT ctid AS place, target AS key FROM likelock.ranking_buckets
				WHERE tier = n AND starts_at < to_timestamp(($1::float8[])[n]) ORDER BY starts_at LIMIT $3) AS old
			LIMIT $3
		), aged AS (
			DELETE FROM likelock.ranking_buckets USING picked WHERE ctid = place AND (target = key) IS TRUE RETURNING *
		), entries AS (
			SELECT target, name, starts_at AS at, -count AS delta, tier::int AS left_tier FROM aged
			UNION ALL
			SELECT target, name, starts_at, count, NULL FROM aged)`, ageBuckets)
	return added.Entries == 2*ageBuckets, err
}

// Rebuild works out the next targets afresh, while all of them need that. It locks no target.
func (t *RankingTurn) Rebuild(ctx context.Context) error {
	var keys pq.Int64Array
	err := t.conn.GetContext(ctx, &keys, `
		SELECT ARRAY(
			SELECT key FROM (
				SELECT key, sum(reactions) OVER (ORDER BY key) - reactions AS before
				FROM likelock.stored_targets, LATERAL (SELECT coalesce(sum(value::bigint), 0) AS reactions FROM jsonb_each_text(counts)) AS own
				WHERE key > (SELECT rebuilt_to FROM likelock.ranking_turn) ORDER BY key LIMIT $1) AS next
			WHERE before < $2)`, rebuildTargets, rebuildReactions)
	if err == nil {
		err = t.workOut(ctx, keys)
	}
	if err == nil {
		_, err = t.conn.ExecContext(ctx, `
			UPDATE likelock.ranking_turn SET rebuilt_to = (
				SELECT max(last) FROM unnest($1::bigint[]) AS last HAVING max(last) < (SELECT max(key) FROM likelock.stored_targets))`, keys)
	}
	return err
}

// workOut replaces the buckets, rankings and places of targets with what follows from their stored reactions
// and view counts. A target that has been deleted is left with none.
//
// One statement sees the reactions and the queue at one moment. What is still in the queue is subtracted,
// since it will be added later. Views keep their buckets. Any further views in the target's count have no
// known time, and so count only in the window of all time.
func (t *RankingTurn) workOut(ctx context.Context, keys pq.Int64Array) error {
	if _, err := t.conn.ExecContext(ctx, `
		DELETE FROM likelock.rankings WHERE (kind, id, target) IN (
			SELECT kind, id, key FROM likelock.stored_targets WHERE key = ANY ($1)
			UNION ALL SELECT kind, id, key FROM likelock.deleted_targets WHERE key = ANY ($1))`, keys); err != nil {
		return err
	}
	_, err := t.add(ctx, `
		alive AS MATERIALIZED (
			SELECT key, shard, view_count FROM likelock.stored_targets WHERE key = ANY ($3)
		), old AS (
			DELETE FROM likelock.ranking_buckets WHERE target = ANY ($3) RETURNING *
		), queued(target, name, at, delta) AS (
			SELECT unnest(targets), unnest(names), unnest(times), unnest(deltas) FROM likelock.ranking_queue
			WHERE deltas IS NOT NULL AND EXISTS (SELECT FROM alive)
		), parts(target, name, at, delta) AS (
			SELECT key, given.* FROM alive, LATERAL (
				SELECT reaction, CASE WHEN timed THEN reacted_at ELSE '-infinity' END, 1::bigint FROM likelock.stored_reactions
				WHERE target = alive.key AND shard = alive.shard OFFSET 0) AS given
			UNION ALL SELECT key, 'views', '-infinity', view_count FROM alive
			UNION ALL SELECT target, name, '-infinity', -count FROM old WHERE name = 'views'
			UNION ALL SELECT target, name, starts_at, count FROM old WHERE name = 'views'
			UNION ALL SELECT target, name, CASE name WHEN 'views' THEN '-infinity' ELSE at END, -delta FROM queued
				WHERE target IN (SELECT key FROM alive)
		), entries AS (
			SELECT *, NULL::int AS left_tier FROM parts)`, keys)
	if err != nil {
		return err
	}
	return t.place(ctx, keys)
}

// addition is how many entries were added, and the keys of the targets that had others than views.
type addition struct {
	Entries int64
	Targets pq.Int64Array
}

// add runs a statement that adds to the buckets and the rankings.
//
// with is a list of CTEs, whose own parameters start at $3. It must define entries(target, name, at, delta,
// left_tier). An entry is added to the bucket for its time, and to the windows of that bucket's tier. One that
// has a left_tier stands for a bucket that those CTEs have deleted from that tier, so it changes only the windows.
// The entries of a target that has been deleted are left out.
func (t *RankingTurn) add(ctx context.Context, with string, args ...any) (added addition, err error) {
	var lengths []int64
	for _, tier := range tiers {
		lengths = append(lengths, int64(tier.length.Seconds()))
	}
	// Entries are first summed by the minute, so that the rest has one row for all of a hot post's likes.
	err = t.conn.GetContext(ctx, &added, `
		WITH `+with+`, minutes AS (
			SELECT target, name, floor(date_part('epoch', at) / 60) * 60 AS start, left_tier, sum(delta)::bigint AS delta, count(*) AS n
			FROM entries GROUP BY 1, 2, 3, 4
		), sums AS (
			SELECT by_bucket.*, own.* FROM (
				SELECT target, name, tier, floor(start / length) * length AS start, left_tier, sum(delta)::bigint AS delta
				FROM minutes, LATERAL (SELECT coalesce(left_tier, width_bucket(start, $1::float8[])) AS tier) AS placed,
					LATERAL (SELECT ($2::float8[])[tier] AS length) AS sized
				GROUP BY 1, 2, 3, 4, 5 HAVING sum(delta) <> 0) AS by_bucket,
			LATERAL (SELECT shard, kind, id FROM likelock.stored_targets WHERE key = target AND shard = likelock.shard(target) LIMIT 1) AS own
		), buckets AS (
			INSERT INTO likelock.ranking_buckets AS stored (target, shard, name, tier, starts_at, count)
			SELECT target, shard, name, tier, to_timestamp(start), delta FROM sums WHERE left_tier IS NULL AND tier > 0
			ON CONFLICT (target, name, tier, starts_at, shard) DO UPDATE SET count = stored.count + excluded.count
		), windows AS (
			SELECT target, shard, kind, id, name,
				sum(delta * (tier >= 5)::int) AS last_hour, sum(delta * (tier >= 4)::int) AS last_day,
				sum(delta * (tier >= 3)::int) AS last_week, sum(delta * (tier >= 2)::int) AS last_month, sum(delta) AS total
			FROM sums GROUP BY 1, 2, 3, 4, 5
		), ranked AS (
			INSERT INTO likelock.rankings AS stored (target, shard, kind, id, name, last_hour, last_day, last_week, last_month, total)
			SELECT * FROM windows WHERE (last_hour, last_day, last_week, last_month, total) <> (0, 0, 0, 0, 0)
			ON CONFLICT (kind, id, name, target, shard) DO UPDATE SET
				last_hour = stored.last_hour + excluded.last_hour, last_day = stored.last_day + excluded.last_day,
				last_week = stored.last_week + excluded.last_week, last_month = stored.last_month + excluded.last_month,
				total = stored.total + excluded.total
		)
		SELECT coalesce(sum(n), 0) AS entries, array_agg(DISTINCT target) FILTER (WHERE name IS DISTINCT FROM 'views') AS targets
		FROM minutes`, append([]any{edges(t.now), lengths}, args...)...)
	return added, err
}
