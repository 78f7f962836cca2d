package migrations

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// mergeSize is the most keywords that one statement merges.
const mergeSize = 5000

// mergeStatement moves the totals, buckets and blocks of the keywords in $1 to those in $2.
const mergeStatement = `
	WITH spellings AS (
		SELECT * FROM unnest($1::text[], $2::text[]) AS spellings(keyword, present)
	), totals AS (
		DELETE FROM likelock.searches WHERE keyword = ANY ($1) RETURNING *
	), buckets AS (
		DELETE FROM likelock.search_buckets WHERE keyword = ANY ($1) RETURNING *
	), blocks AS (
		DELETE FROM likelock.search_blocklist WHERE keyword = ANY ($1) RETURNING *
	), merged_totals AS (
		INSERT INTO likelock.searches AS kept (keyword, count, searched_on)
		SELECT present, sum(count), max(searched_on) FROM totals JOIN spellings USING (keyword) GROUP BY present
		ON CONFLICT (keyword) DO UPDATE
		SET count = kept.count + excluded.count, searched_on = greatest(kept.searched_on, excluded.searched_on)
	), merged_buckets AS (
		INSERT INTO likelock.search_buckets AS kept
		SELECT present, minutes, starts_at, sum(count) FROM buckets JOIN spellings USING (keyword)
		GROUP BY present, minutes, starts_at
		ON CONFLICT (keyword, minutes, starts_at) DO UPDATE SET count = kept.count + excluded.count
	)
	INSERT INTO likelock.search_blocklist SELECT present FROM blocks JOIN spellings USING (keyword)
	ON CONFLICT DO NOTHING`

// Tx is a transaction, or a connection that is in one.
type Tx interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// MergeSpellings adds together what format 1 stored under several spellings of one keyword. A keyword
// that was blocked in one spelling is then blocked. A restore calls it too, since a backup may be as old.
func MergeSpellings(ctx context.Context, tx Tx) error {
	spellings, err := findMisspelled(ctx, tx)
	if err != nil {
		return err
	}
	for old := range slices.Chunk(slices.Sorted(maps.Keys(spellings)), mergeSize) {
		present := make([]string, len(old))
		for i, keyword := range old {
			present[i] = spellings[keyword]
		}
		if _, err := tx.ExecContext(ctx, mergeStatement, pq.Array(old), pq.Array(present)); err != nil {
			return err
		}
	}
	// The new revision makes the servers build the rankings and the blocklist in Redis again.
	_, err = tx.ExecContext(ctx, `UPDATE likelock.search_revision SET revision = DEFAULT`)
	return err
}

// findMisspelled leaves out the keywords that are all ASCII, which have one spelling.
func findMisspelled(ctx context.Context, tx Tx) (map[string]string, error) {
	rows, err := tx.QueryContext(ctx, `
		SELECT keyword FROM (
			SELECT keyword FROM likelock.searches
			UNION ALL SELECT keyword FROM likelock.search_buckets
			UNION ALL SELECT keyword FROM likelock.search_blocklist) AS stored
		WHERE keyword ~ '[^ -~]'`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	spellings := map[string]string{}
	for rows.Next() {
		var keyword string
		if err := rows.Scan(&keyword); err != nil {
			return nil, err
		}
		maps.Copy(spellings, model.Misspelled(keyword))
	}
	return spellings, rows.Err()
}
