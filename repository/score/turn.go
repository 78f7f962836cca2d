package score

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// The most changes that one turn takes from the queue, and the most buckets that it moves.
const (
	foldChanges = 200_000
	ageBuckets  = 5000
)

// Turn is a transaction that holds the lock on likelock.score_turn, which every write of buckets and scores needs.
type Turn struct {
	// Now is the time by which the windows are placed. It is PostgreSQL's.
	Now time.Time

	conn *sqlx.Conn
}

// Backlog is the work that waits for a turn.
type Backlog struct {
	Now time.Time
	// Due says that the pause after the last turn is over.
	Due bool
	// Queued says that there is work for Fold, and Rebuilding that there is for Rebuild.
	Queued, Rebuilding bool
	// Since is when the oldest change in the queue was made, or else Now.
	Since time.Time
	// Oldest has the start of the oldest bucket of each tier.
	Oldest pq.Float64Array
}

// Aged says whether a bucket has left its tier.
func (b Backlog) Aged() bool {
	for i, edge := range edges(b.Now) {
		if b.Oldest[i] < float64(edge) {
			return true
		}
	}
	return false
}

// Backlog looks for work. It writes nothing, so an idle database stays idle.
func (s *Store) Backlog(ctx context.Context) (backlog Backlog, err error) {
	err = s.db.Reads.Do(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		// A turn that is due far ahead was set before the clock was put back.
		return conn.GetContext(ctx, &backlog, `
			SELECT now(), due_at <= now() OR due_at > now() + '1 minute' AS due, kind IS NOT NULL AS rebuilding,
				(SELECT min(serial) FROM likelock.score_queue) IS NOT NULL AS queued,
				least((SELECT nullif(at, '-infinity') FROM likelock.score_queue ORDER BY serial LIMIT 1), now()) AS since,
				ARRAY(
					SELECT coalesce((SELECT date_part('epoch', min(starts_at)) FROM likelock.score_buckets WHERE tier = n), 'infinity')
					FROM generate_series(1, $1::int) AS n) AS oldest
			FROM likelock.score_turn, likelock.score_rebuild`, len(tiers))
	})
	return backlog, err
}

// TakeTurn runs work in a turn, unless another server has one. work gives the
// pause that all servers keep before the next. It may be called again after a run that was rolled back.
func (s *Store) TakeTurn(ctx context.Context, work func(context.Context, *Turn) (time.Duration, error)) error {
	return s.db.Jobs.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		turn := &Turn{conn: conn}
		// The planner cannot tell how much an array holds, and the tables may have grown since they were last analyzed.
		err := conn.GetContext(ctx, &turn.Now, `
			SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL work_mem = '32MB';
			SELECT now() FROM likelock.score_turn FOR UPDATE SKIP LOCKED`)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		pause, err := work(ctx, turn)
		if err == nil {
			_, err = conn.ExecContext(ctx, `UPDATE likelock.score_turn SET due_at = clock_timestamp() + make_interval(secs => $1)`, pause.Seconds())
		}
		return err
	})
}

// Fold moves the oldest part of the queue into the buckets and the scores. more says that it left some.
//
// The queue is taken in the order of serial, which is that of each target's changes. So
// whatever came before a delete has been taken by the time that the delete is.
func (t *Turn) Fold(ctx context.Context) (more bool, err error) {
	var serials pq.Int64Array
	err = t.conn.QueryRowContext(ctx, `
		SELECT array_agg(serial) FILTER (WHERE before < $1), count(*) = $2 OR coalesce(max(before), 0) >= $1 FROM (
			SELECT serial, sum(size) OVER (ORDER BY serial) - size AS before FROM likelock.score_queue ORDER BY serial LIMIT $2) AS oldest`,
		foldChanges, foldChanges/10).Scan(&serials, &more)
	if err != nil || serials == nil {
		return false, err
	}
	var deleted struct{ Kinds, IDs pq.StringArray }
	if err := t.conn.GetContext(ctx, &deleted, `
		SELECT array_agg(kind) AS kinds, array_agg(id) AS ids FROM likelock.score_deletions WHERE serial = ANY ($1)`, serials); err != nil {
		return false, err
	}
	if deleted.IDs != nil {
		if _, err := t.conn.ExecContext(ctx, `
			WITH gone AS (
				SELECT unnest($1::text[]) AS kind, unnest($2::text[]) AS id
			), buckets AS (
				DELETE FROM likelock.score_buckets WHERE (kind, id) IN (TABLE gone))
			DELETE FROM likelock.scores WHERE (kind, id) IN (TABLE gone)`, deleted.Kinds, deleted.IDs); err != nil {
			return false, err
		}
	}
	_, err = t.add(ctx, `
		taken AS (DELETE FROM likelock.score_queue WHERE serial = ANY ($2)),
		done AS (DELETE FROM likelock.score_deletions WHERE serial = ANY ($2)),
		entries AS (SELECT kind, id, name, at, delta, NULL::int AS left_tier FROM likelock.queued_scores WHERE serial = ANY ($2))`, serials)
	return more, err
}

// Age moves some of the buckets that have left their tier, those of the shortest window first. more says that there may be others.
func (t *Turn) Age(ctx context.Context) (more bool, err error) {
	entries, err := t.add(ctx, `
		aged AS (
			DELETE FROM likelock.score_buckets WHERE ctid = ANY (ARRAY(
				SELECT old.ctid FROM generate_series(cardinality($1::float8[]), 1, -1) AS n, LATERAL (
					SELECT ctid FROM likelock.score_buckets WHERE tier = n AND starts_at < to_timestamp(($1::float8[])[n])
					ORDER BY starts_at LIMIT $2) AS old
				LIMIT $2))
			RETURNING *
		), entries AS (
			SELECT kind, id, name, starts_at AS at, -count AS delta, tier::int AS left_tier FROM aged
			UNION ALL
			SELECT kind, id, name, starts_at, count, NULL FROM aged)`, ageBuckets)
	return entries == 2*ageBuckets, err
}
