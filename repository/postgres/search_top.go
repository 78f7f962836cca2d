package postgres

import (
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// Matching ranks the flushed searches for the keywords that have prefix, are not on the
// blocklist, and have reached floor. It may read all of the window's keywords with that prefix.
func (p *Searches) Matching(ctx context.Context, window model.SearchWindow, now time.Time, prefix model.KeywordPrefix, floor, limit int) ([]model.RankedKeyword, error) {
	args := []any{limit}
	param := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	if len(prefix) == 0 {
		prefix = model.KeywordPrefix{{}}
	}
	ranges := make([]string, len(prefix))
	for i, picked := range prefix {
		ranges[i] = `keyword BETWEEN ` + param(picked.First) + ` AND ` + param(picked.Last+string(unicode.MaxRune))
	}
	wanted := `(` + strings.Join(ranges, ` OR `) + `)`
	if floor > 1 {
		wanted += ` AND keyword IN (
			SELECT keyword FROM likelock.search_member_counts WHERE ` + wanted + ` AND members >= ` + strconv.Itoa(floor) + `)`
	}
	counts := `SELECT keyword, count FROM likelock.searches WHERE ` + wanted
	if !window.AllTime() {
		counts = `SELECT keyword, sum(count) AS count FROM likelock.search_buckets
			WHERE minutes = ` + param(window.GrainMinutes()) + ` AND starts_at >= ` + param(window.Start(now)) + ` AND ` + wanted + `
			GROUP BY keyword`
	}
	return pg.Select[model.RankedKeyword](ctx, p.db.Lists, `
		SELECT keyword, count FROM (`+counts+`) AS counts
		WHERE count > 0 AND NOT EXISTS (SELECT FROM likelock.search_blocklist WHERE keyword = counts.keyword)
		ORDER BY count DESC, keyword LIMIT $1`, args...)
}
