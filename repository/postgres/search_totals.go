package postgres

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// pruneChunk is how many buckets one transaction removes.
const pruneChunk = 10_000

// exclusively runs fn in a transaction. Such transactions take turns on one row lock.
// Otherwise a flush could add a bucket to a keyword whose total is being deleted.
func (p *Searches) exclusively(ctx context.Context, fn pg.ConnFunc) error {
	return p.db.Edits.Transact(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		if _, err := conn.ExecContext(ctx, `SELECT FROM likelock.search_revision FOR NO KEY UPDATE`); err != nil {
			return err
		}
		return fn(ctx, conn)
	})
}

// edit runs one statement exclusively, and returns how many rows that changed.
func (p *Searches) edit(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = p.exclusively(ctx, func(ctx context.Context, conn *sqlx.Conn) error {
		changed, err = pg.Exec(ctx, conn, statement, args...)
		return err
	})
	return changed, err
}

// Save adds a batch to the totals and the buckets, unless it has been added before.
func (p *Searches) Save(ctx context.Context, batch *model.SearchBatch) error {
	at := time.UnixMilli(batch.Number).UTC()
	_, err := p.edit(ctx, `
		WITH first_time AS (
			INSERT INTO likelock.search_logs AS old VALUES ($1, $2)
			ON CONFLICT (log) DO UPDATE SET last_batch = $2 WHERE old.last_batch < $2
			RETURNING true
		), batch AS (
			SELECT keyword, count FROM first_time, unnest($3::text[], $4::bigint[]) AS batch(keyword, count)
		), totals AS (
			INSERT INTO likelock.searches AS old (keyword, count) SELECT * FROM batch
			ON CONFLICT (keyword) DO UPDATE SET count = old.count + excluded.count, searched_on = DEFAULT
		)
		INSERT INTO likelock.search_buckets AS old
		SELECT keyword, minutes, starts_at, count
		FROM batch, (VALUES (1, $5::timestamptz), (60, $6::timestamptz)) AS bucket(minutes, starts_at)
		ON CONFLICT (keyword, minutes, starts_at) DO UPDATE SET count = old.count + excluded.count`,
		batch.Log, batch.Number, batch.Keywords, batch.Counts, at.Truncate(time.Minute), at.Truncate(time.Hour))
	return err
}

// Has says whether a batch has been saved.
func (p *Searches) Has(ctx context.Context, batch *model.SearchBatch) (bool, error) {
	rows, err := pg.Select[bool](ctx, p.db.Reads, `
		SELECT true FROM likelock.search_logs WHERE log = $1 AND last_batch >= $2`, batch.Log, batch.Number)
	return len(rows) > 0, err
}

// Forget removes a keyword's total and buckets, and what is known of its members.
func (p *Searches) Forget(ctx context.Context, keyword string) error {
	_, err := p.edit(ctx, `
		WITH buckets AS (DELETE FROM likelock.search_buckets WHERE keyword = $1),
			members AS (DELETE FROM likelock.search_member_counts WHERE keyword = $1),
			digests AS (DELETE FROM likelock.search_member_digests WHERE keyword = $1)
		DELETE FROM likelock.searches WHERE keyword = $1`, keyword)
	return err
}

// Totals reads the totals of keywords as of now, in the order asked.
func (p *Searches) Totals(ctx context.Context, keywords []string, now time.Time) ([]model.SearchTotals, error) {
	windows := model.SearchWindows()
	// The times are in FILTER and not in WHERE, where they could lead the
	// planner to the index by time, and through every keyword's buckets.
	return pg.Select[model.SearchTotals](ctx, p.db.Reads, `
		SELECT asked.keyword, recent.*,
			(SELECT true FROM likelock.search_blocklist WHERE keyword = asked.keyword) IS TRUE AS blocked,
			coalesce((SELECT count FROM likelock.searches WHERE keyword = asked.keyword), 0) AS all_time
		FROM unnest($1::text[]) WITH ORDINALITY AS asked(keyword, n), LATERAL (
			SELECT coalesce(sum(count) FILTER (WHERE minutes = 1 AND starts_at >= $2), 0) AS hour,
				coalesce(sum(count) FILTER (WHERE minutes = 60 AND starts_at >= $3), 0) AS day,
				coalesce(sum(count) FILTER (WHERE minutes = 60 AND starts_at >= $4), 0) AS week
			FROM likelock.search_buckets WHERE keyword = asked.keyword) AS recent
		ORDER BY asked.n`, keywords, windows[0].Start(now), windows[1].Start(now), windows[2].Start(now))
}

// TopKeywords lists the keywords that belong in a window's ranking as of now.
// Those of all time come from an index. For another window it reads all of that window's buckets.
func (p *Searches) TopKeywords(ctx context.Context, window model.SearchWindow, now time.Time) ([]model.RankedKeyword, error) {
	counts, args := `likelock.searches`, []any{model.SearchRankingSize}
	if !window.AllTime() {
		counts = `(
			SELECT keyword, sum(count) AS count FROM likelock.search_buckets
			WHERE minutes = $2 AND starts_at >= $3 GROUP BY keyword)`
		args = append(args, window.GrainMinutes(), window.Start(now))
	}
	return pg.Select[model.RankedKeyword](ctx, p.db.Jobs, `
		SELECT keyword, count FROM `+counts+` AS counts
		WHERE NOT EXISTS (SELECT FROM likelock.search_blocklist WHERE keyword = counts.keyword)
		ORDER BY count DESC, keyword LIMIT $1`, args...)
}

// Revision returns a value that changes when the rankings in Redis must be rebuilt: when
// something other than a server has written the search tables, and when a server calls
// NewRevision because PostgreSQL may have lost commits.
func (p *Searches) Revision(ctx context.Context) (string, error) {
	rows, err := pg.Select[string](ctx, p.db.Reads, `SELECT coalesce(max(revision), '') FROM likelock.search_revision`)
	if err != nil {
		return "", err
	}
	return rows[0], nil
}

// Prune removes the buckets that no window holds any more.
func (p *Searches) Prune(ctx context.Context, now time.Time) error {
	windows := model.SearchWindows()
	longest := []model.SearchWindow{windows[0], windows[2]} // of each grain
	for _, window := range longest {
		for removed := int64(pruneChunk); removed == pruneChunk; {
			var err error
			removed, err = p.edit(ctx, `
				DELETE FROM likelock.search_buckets WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM likelock.search_buckets WHERE minutes = $1 AND starts_at < $2 LIMIT $3))`,
				window.GrainMinutes(), window.Start(now), pruneChunk)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
