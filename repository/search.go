package repository

import (
	"context"
	"time"
)

// pruneChunk is how many buckets one transaction removes.
const pruneChunk = 10_000

// lockSearches makes transactions that change searches take turns. Otherwise a
// flush could add a bucket to a keyword whose total is being deleted.
func (tx *Tx) lockSearches(ctx context.Context) error {
	_, err := tx.conn.ExecContext(ctx, `SELECT FROM likelock.search_revision FOR NO KEY UPDATE`)
	return err
}

// editSearches runs one statement in its turn, and returns how many rows that changed.
func (p *Postgres) editSearches(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = p.Transact(ctx, func(ctx context.Context, tx *Tx) error {
		if err := tx.lockSearches(ctx); err != nil {
			return err
		}
		changed, err = tx.change(ctx, statement, args...)
		return err
	})
	return changed, err
}

// SaveSearches adds a batch to the totals and the buckets, unless it has been added before.
func (p *Postgres) SaveSearches(ctx context.Context, batch *SearchBatch) error {
	at := time.UnixMilli(batch.Number).UTC()
	_, err := p.editSearches(ctx, `
		WITH first_time AS (
			INSERT INTO likelock.search_logs AS old VALUES ($1, $2)
			ON CONFLICT (log) DO UPDATE SET last_batch = $2 WHERE old.last_batch < $2
			RETURNING true
		), batch AS (
			SELECT keyword, count FROM first_time, unnest($3::text[], $4::bigint[]) AS batch(keyword, count)
		), totals AS (
			INSERT INTO likelock.searches AS old SELECT * FROM batch
			ON CONFLICT (keyword) DO UPDATE SET count = old.count + excluded.count
		)
		INSERT INTO likelock.search_buckets AS old
		SELECT keyword, minutes, starts_at, count
		FROM batch, (VALUES (1, $5::timestamptz), (60, $6::timestamptz)) AS bucket(minutes, starts_at)
		ON CONFLICT (keyword, minutes, starts_at) DO UPDATE SET count = old.count + excluded.count`,
		batch.Log, batch.Number, batch.Keywords, batch.Counts, at.Truncate(time.Minute), at.Truncate(time.Hour))
	return err
}

// HasSearches says whether a batch has been saved.
func (p *Postgres) HasSearches(ctx context.Context, batch *SearchBatch) (bool, error) {
	rows, err := selectAll[bool](ctx, p.reads, `
		SELECT true FROM likelock.search_logs WHERE log = $1 AND last_batch >= $2`, batch.Log, batch.Number)
	return len(rows) > 0, err
}

// ForgetSearches removes a keyword's total and buckets.
func (p *Postgres) ForgetSearches(ctx context.Context, keyword string) error {
	_, err := p.editSearches(ctx, `
		WITH buckets AS (DELETE FROM likelock.search_buckets WHERE keyword = $1)
		DELETE FROM likelock.searches WHERE keyword = $1`, keyword)
	return err
}

// SearchTotals is what PostgreSQL has on a keyword, with a count for each window.
type SearchTotals struct {
	Keyword string `db:"keyword"`
	Blocked bool   `db:"blocked"`
	Hour    int64  `db:"hour"`
	Day     int64  `db:"day"`
	Week    int64  `db:"week"`
	All     int64  `db:"all_time"`
}

// SearchTotals reads the totals of keywords as of now, in the order asked.
func (p *Postgres) SearchTotals(ctx context.Context, keywords []string, now time.Time) ([]SearchTotals, error) {
	windows := Windows()
	// The times are in FILTER and not in WHERE, where they could lead the
	// planner to the index by time, and through every keyword's buckets.
	return selectAll[SearchTotals](ctx, p.reads, `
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
// It reads all of the window: an index on the counts would slow every flush.
func (p *Postgres) TopKeywords(ctx context.Context, window Window, now time.Time) ([]string, error) {
	counts, args := `likelock.searches`, []any{RankingSize}
	if !window.AllTime() {
		counts = `(
			SELECT keyword, sum(count) AS count FROM likelock.search_buckets
			WHERE minutes = $2 AND starts_at >= $3 GROUP BY keyword)`
		args = append(args, window.minutes(), window.Start(now))
	}
	return selectAll[string](ctx, p.jobs, `
		SELECT keyword FROM `+counts+` AS counts
		WHERE NOT EXISTS (SELECT FROM likelock.search_blocklist WHERE keyword = counts.keyword)
		ORDER BY count DESC, keyword LIMIT $1`, args...)
}

// SearchRevision changes when the tables of searches were written by other means than a server.
func (p *Postgres) SearchRevision(ctx context.Context) (string, error) {
	rows, err := selectAll[string](ctx, p.reads, `SELECT coalesce(max(revision), '') FROM likelock.search_revision`)
	if err != nil {
		return "", err
	}
	return rows[0], nil
}

// PruneSearches removes the buckets that no window holds any more.
func (p *Postgres) PruneSearches(ctx context.Context, now time.Time) error {
	windows := Windows()
	longest := []Window{windows[0], windows[2]} // of each grain
	for _, window := range longest {
		for removed := int64(pruneChunk); removed == pruneChunk; {
			var err error
			removed, err = p.editSearches(ctx, `
				DELETE FROM likelock.search_buckets WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM likelock.search_buckets WHERE minutes = $1 AND starts_at < $2 LIMIT $3))`,
				window.minutes(), window.Start(now), pruneChunk)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
