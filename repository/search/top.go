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

// Prefix picks the keywords that start with either of two texts, which are
// equal or are neighbours in byte order. The zero value picks all.
type Prefix [2]string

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
//	ARGV    a window's position from 1, the most ranks wanted, the two texts of a Prefix
//	result  the time, the version of the words, the cutoff, and each rank, as a keyword and its score; or nothing
var topScript = newScript("flags=allow-oom", cutoffFunctions()+`
local w, limit = tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('HEXISTS', built, names[w]) == 0 then return {} end
local cutoff = raise_cutoff(w) or place(w, ranking_size) or {keyword = '', count = 0}
local reply = {tostring(now), log .. ' ' .. (redis.call('HGET', built, 'words') or ''), cutoff.keyword, string.format('%.0f', -cutoff.count)}
local function add(first, last)
	for _, field in ipairs(redis.call('ZRANGE', rankings[w], first, last, 'WITHSCORES')) do reply[#reply + 1] = field end
end
if ARGV[3] == '' then
	add(0, limit - 1)
	return reply
end
for rank, keyword in ipairs(redis.call('ZRANGE', rankings[w], 0, -1)) do
	local start = keyword:sub(1, #ARGV[3])
	if start == ARGV[3] or start == ARGV[4] then add(rank - 1, rank - 1) end
	if #reply == 4 + 2 * limit then break end
end
return reply`)

// Top reads a window's ranking. It fails with ErrNotLoaded if that has not been
// built since Redis started or lost its data.
func (r *Redis) Top(ctx context.Context, window Window, prefix Prefix, limit int) (Top, error) {
	fields, err := r.ask(ctx, topScript, window.position(), limit, prefix[0], prefix[1])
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
	wanted := `keyword BETWEEN $1 AND $2`
	if floor > 1 {
		wanted += ` AND keyword IN (SELECT keyword FROM likelock.search_member_counts WHERE keyword BETWEEN $1 AND $2 AND members >= ` + strconv.Itoa(floor) + `)`
	}
	counts, args := `SELECT keyword, count FROM likelock.searches WHERE `+wanted, []any{prefix[0], prefix[1] + string(unicode.MaxRune), limit}
	if !window.AllTime() {
		counts = `SELECT keyword, sum(count) AS count FROM likelock.search_buckets WHERE minutes = $4 AND starts_at >= $5 AND ` + wanted + ` GROUP BY keyword`
		args = append(args, window.minutes(), window.Start(now))
	}
	return pg.Select[Ranked](ctx, p.db.Lists, `
		SELECT keyword, count FROM (`+counts+`) AS counts
		WHERE count > 0 AND NOT EXISTS (SELECT FROM likelock.search_blocklist WHERE keyword = counts.keyword)
		ORDER BY count DESC, keyword LIMIT $3`, args...)
}
