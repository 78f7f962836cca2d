package score

import (
	"context"
	"database/sql"
	"strings"
	"unicode/utf8"

	"github.com/likelock/likelock/service/model"
)

// RestartRebuild is a statement that has all buckets and scores worked out again, in the background.
const RestartRebuild = `UPDATE likelock.score_rebuild SET kind = '', id = '', run = run + 1`

// One step of a rebuild takes this many targets, or fewer if they have more reactions than this.
const (
	rebuildTargets   = 2000
	rebuildReactions = 20_000
)

// afterAllIDs sorts after every id, since an id has at most 255 bytes of UTF-8.
var afterAllIDs = strings.Repeat(string(utf8.MaxRune), 64)

// Rebuild works out the next targets' buckets and scores from their stored reactions
// and view counts. It locks no target.
func (t *Turn) Rebuild(ctx context.Context) error {
	var (
		kind      sql.Null[model.Kind]
		after     string
		run       int64
		next      sql.Null[model.Kind]
		last      = afterAllIDs
		nextAfter string
	)
	if err := t.conn.QueryRowContext(ctx, `
		SELECT kind, id, run, (SELECT min(name) FROM likelock.kinds WHERE name > kind) FROM likelock.score_rebuild`).Scan(&kind, &after, &run, &next); err != nil || !kind.Valid {
		return err
	}
	var ends []string // The step ends at the target that fills it, if there is one.
	if err := t.conn.SelectContext(ctx, &ends, `
		SELECT id FROM (
			SELECT id, row_number() OVER (ORDER BY id) AS n,
				sum(like_count + (SELECT coalesce(sum(value::bigint), 0) FROM jsonb_each_text(counts))) OVER (ORDER BY id) AS reactions
			FROM `+targetsOf(kind.V)+` AS targets WHERE id > $1 ORDER BY id LIMIT $2) AS next
		WHERE n = $2 OR reactions >= $3 LIMIT 1`, after, rebuildTargets, rebuildReactions); err != nil {
		return err
	}
	if len(ends) > 0 {
		last, next, nextAfter = ends[0], kind, ends[0]
	}
	if err := t.rebuild(ctx, kind.V, after, last); err != nil {
		return err
	}
	// If run has changed, someone has asked for a fresh start meanwhile, and that stands.
	_, err := t.conn.ExecContext(ctx, `UPDATE likelock.score_rebuild SET kind = nullif($1, ''), id = $2 WHERE run = $3`, string(next.V), nextAfter, run)
	return err
}

// rebuild replaces the buckets and scores of the targets whose ids are above after, and at most last.
//
// One statement sees the reactions and the queue at one moment. What is still in the
// queue is subtracted, since it will be added later. Views keep their buckets. Any further
// views in the target's count have no known time, and so count only in the window of all time.
func (t *Turn) rebuild(ctx context.Context, kind model.Kind, after, last string) error {
	if _, err := t.conn.ExecContext(ctx, `
		DELETE FROM likelock.scores WHERE kind = $1 AND id > $2 AND id <= $3`, string(kind), after, last); err != nil {
		return err
	}
	const inStep = ` id > $3 AND id <= $4 `
	_, err := t.add(ctx, `
		old AS (
			DELETE FROM likelock.score_buckets WHERE kind = $2 AND`+inStep+`RETURNING id, name, starts_at, count
		), views AS (
			SELECT id, starts_at, count FROM old
			WHERE name = 'views' AND (SELECT true FROM `+targetsOf(kind)+` AS targets WHERE id = old.id)
		), parts AS (
			SELECT id, name, at, 1::bigint AS delta FROM `+reactionsOf(kind)+` AS reactions WHERE`+inStep+`
			UNION ALL SELECT id, 'views', '-infinity', view_count FROM `+targetsOf(kind)+` AS targets WHERE`+inStep+`
			UNION ALL SELECT id, 'views', '-infinity', -count FROM views
			UNION ALL SELECT id, 'views', starts_at, count FROM views
			UNION ALL SELECT id, name, CASE WHEN name = 'views' THEN '-infinity' ELSE at END, -delta
				FROM likelock.queued_scores WHERE kind = $2 AND`+inStep+`
		), entries AS (
			SELECT $2::text AS kind, *, NULL::int AS left_tier FROM parts)`, string(kind), after, last)
	return err
}
