package search

import (
	"context"
	"maps"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/likelock/likelock/repository/pg"
)

// Spellings maps keywords, as an earlier release stored them, to their present spellings.
type Spellings map[string]string

// Old lists the earlier spellings.
func (s Spellings) Old() []string { return slices.Sorted(maps.Keys(s)) }

// Of gives the present spelling of each of old.
func (s Spellings) Of(old []string) []string {
	present := make([]string, len(old))
	for i, keyword := range old {
		present[i] = s[keyword]
	}
	return present
}

// Keywords lists the keywords that have a total, in byte order.
func (p *Postgres) Keywords(ctx context.Context, after string, limit int) ([]string, error) {
	return pg.Select[string](ctx, p.db.Jobs, `SELECT keyword FROM likelock.searches WHERE keyword > $1 ORDER BY keyword LIMIT $2`, after, limit)
}

// mergeStatement moves the totals and buckets of the keywords in $1 to those in $2. It
// deletes what it adds, so a repeat finds nothing. A keyword that is blocked stays so in both spellings.
const mergeStatement = `
	WITH spellings AS (
		SELECT * FROM unnest($1::text[], $2::text[]) AS spellings(keyword, present)
	), totals AS (
		DELETE FROM likelock.searches WHERE keyword = ANY ($1) RETURNING *
	), buckets AS (
		DELETE FROM likelock.search_buckets WHERE keyword = ANY ($1) RETURNING *
	), merged_totals AS (
		INSERT INTO likelock.searches AS kept (keyword, count, searched_on)
		SELECT present, sum(count), max(searched_on) FROM totals JOIN spellings USING (keyword) GROUP BY present
		ON CONFLICT (keyword) DO UPDATE SET count = kept.count + excluded.count, searched_on = greatest(kept.searched_on, excluded.searched_on)
	), merged_buckets AS (
		INSERT INTO likelock.search_buckets AS kept
		SELECT present, minutes, starts_at, sum(count) FROM buckets JOIN spellings USING (keyword) GROUP BY present, minutes, starts_at
		ON CONFLICT (keyword, minutes, starts_at) DO UPDATE SET count = kept.count + excluded.count
	)
	INSERT INTO likelock.search_blocklist SELECT present FROM spellings JOIN likelock.search_blocklist USING (keyword)
	ON CONFLICT DO NOTHING`

// Merge adds what is stored under each of old to the keyword at the same place in present.
func (p *Postgres) Merge(ctx context.Context, old, present []string) error {
	_, err := p.edit(ctx, mergeStatement, old, present)
	return err
}

// MergeRestored is Merge within the transaction of a restore, which has locked the
// tables. It takes the earlier spellings off the blocklist, unless keepBlocked is set.
func MergeRestored(ctx context.Context, conn *sqlx.Conn, spellings Spellings, keepBlocked bool) error {
	for old := range slices.Chunk(spellings.Old(), BatchSize) {
		_, err := conn.ExecContext(ctx, mergeStatement, old, spellings.Of(old))
		if err == nil && !keepBlocked {
			_, err = conn.ExecContext(ctx, unblockStatement, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Respelled returns the batch with its keywords in their present spellings, each once.
func (b *Batch) Respelled(spellings Spellings) *Batch {
	if len(spellings) == 0 {
		return b
	}
	counts := map[string]int64{}
	for i, keyword := range b.Keywords {
		if present, ok := spellings[keyword]; ok {
			keyword = present
		}
		counts[keyword] += b.Counts[i]
	}
	respelled := &Batch{Log: b.Log, Number: b.Number}
	for keyword, count := range counts {
		respelled.Keywords, respelled.Counts = append(respelled.Keywords, keyword), append(respelled.Counts, count)
	}
	return respelled
}
