package postgres

import (
	"context"
)

// Raise raises the totals of keywords to counts, and returns how many were lower. No keyword may be given twice.
func (p *Searches) Raise(ctx context.Context, keywords []string, counts []int64) (int64, error) {
	return p.edit(ctx, `
		INSERT INTO likelock.searches AS old (keyword, count)
		SELECT * FROM unnest($1::text[], $2::bigint[]) AS asked(keyword, count) WHERE count > 0
		ON CONFLICT (keyword) DO UPDATE SET count = excluded.count WHERE excluded.count > old.count`, keywords, counts)
}
