package search

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/likelock/likelock/repository/pg"
	"github.com/likelock/likelock/service/model"
)

// Prefix picks the keywords that are in any of its ranges. An empty one picks all.
type Prefix []Range

// Range is the keywords whose start is from First to Last, in byte order.
type Range struct{ First, Last string }

// Top is the start of a ranking in Redis.
type Top struct {
	Ranking []Ranked
	// Cutoff ranks above every keyword that Redis lacks. Its Count is 0 if there is none.
	Cutoff Ranked
	// Now and WordsVersion are as in Log.
	Now          time.Time
	WordsVersion string
}

// Compare orders a ranking: by count, highest first, and then by keyword.
func (r Ranked) Compare(other Ranked) int {
	return cmp.Or(cmp.Compare(other.Count, r.Count), strings.Compare(r.Keyword, other.Keyword))
}

// The ranking is in order already, so without a prefix a read costs only what it returns.
//
//	ARGV    a window's position from 1, the most ranks wanted, the two texts of each Range
//	result  the time, the version of the words, the cutoff, and each rank, as a keyword and its score; or nothing
var topScript = newScript("flags=allow-oom", cutoffFunctions()+`
local w, limit = tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('HEXISTS', built, names[w]) == 0 then return {} end
local cutoff = raise_cutoff(w) or place(w, ranking_size) or {keyword = '', count = 0}
local reply = {tostring(now), log .. ' ' .. (redis.call('HGET', built, 'words') or ''), cutoff.keyword, string.format('%.0f', -cutoff.count)}
local function add(first, last)
	for _, field in ipairs(redis.call('ZRANGE', rankings[w], first, last, 'WITHSCORES')) do reply[#reply + 1] = field end
end
if #ARGV == 2 then
	add(0, limit - 1)
	return reply
end
-- Lua's own comparison of strings follows Redis's locale.
local function compare_start(keyword, text)
	for i = 1, #text do
		local difference = (keyword:byte(i) or -1) - text:byte(i)
		if difference ~= 0 then return difference end
	end
	return 0
end
local function picked(keyword)
	for i = 3, #ARGV, 2 do
		if compare_start(keyword, ARGV[i]) >= 0 and compare_start(keyword, ARGV[i + 1]) <= 0 then return true end
	end
end
for rank, keyword in ipairs(redis.call('ZRANGE', rankings[w], 0, -1)) do
	if picked(keyword) then add(rank - 1, rank - 1) end
	if #reply == 4 + 2 * limit then break end
end
return reply`)

// Top reads a window's ranking. It fails with ErrNotLoaded if that has not been
// built since Redis started or lost its data.
func (r *Redis) Top(ctx context.Context, window Window, prefix Prefix, limit int) (Top, error) {
	args := []any{window.position(), limit}
	for _, picked := range prefix {
		args = append(args, picked.First, picked.Last)
	}
	fields, err := r.ask(ctx, topScript, args...)
	if err != nil {
		return Top{}, err
	}
	if len(fields) == 0 {
		return Top{}, model.ErrNotLoaded
	}
	ranks := make([]Ranked, len(fields)/2-1)
	for i := range ranks {
		ranks[i] = Ranked{Keyword: fields[2*i+2], Count: -wholeNumber(fields[2*i+3])}
	}
	return Top{Now: time.UnixMilli(wholeNumber(fields[0])), WordsVersion: fields[1], Cutoff: ranks[0], Ranking: ranks[1:]}, nil
}

// Matching ranks the flushed searches for the keywords that have prefix, are not on the
// blocklist, and have reached floor. It may read all of the window's keywords with that prefix.
func (p *Postgres) Matching(ctx context.Context, window Window, now time.Time, prefix Prefix, floor, limit int) ([]Ranked, error) {
	args := []any{limit}
	param := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	if len(prefix) == 0 {
		prefix = Prefix{{}}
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
			WHERE minutes = ` + param(window.minutes()) + ` AND starts_at >= ` + param(window.Start(now)) + ` AND ` + wanted + `
			GROUP BY keyword`
	}
	return pg.Select[Ranked](ctx, p.db.Lists, `
		SELECT keyword, count FROM (`+counts+`) AS counts
		WHERE count > 0 AND NOT EXISTS (SELECT FROM likelock.search_blocklist WHERE keyword = counts.keyword)
		ORDER BY count DESC, keyword LIMIT $1`, args...)
}
