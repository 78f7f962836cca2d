package redisstore

import (
	"context"
	"strconv"
	"strings"

	"github.com/likelock/likelock/service/model"
)

// cutoffFunctions is Lua for the cutoff of a ranking: a count and a keyword, such
// that every keyword which Redis has left out ranks below them. A count of 0 means
// that none was left out.
//
// Time only lowers a count, and a flush offers its keywords to the rankings again.
// So a cutoff stays true, and a ranking is complete for as long as the last place
// that can be asked for is above it. Until then nothing need look for other keywords.
//
// Between two installs the scores only rise. The last place of a full ranking
// therefore covers all that were pushed out since the install before.
func cutoffFunctions() string {
	var names []string
	for _, window := range model.SearchWindows() {
		names = append(names, strconv.Quote(window.Name))
	}
	return `
local names, page_size = {` + strings.Join(names, ",") + `}, ` + strconv.Itoa(model.MaxPageSize) + `

-- Lua compares strings by the locale, and a sorted set by their bytes.
local function is_above(a, b)
	if a.count ~= b.count then return a.count > b.count end
	for i = 1, math.min(#a.keyword, #b.keyword) do
		local x, y = a.keyword:byte(i), b.keyword:byte(i)
		if x ~= y then return x < y end
	end
	return #a.keyword < #b.keyword
end
local function place(w, rank)
	local found = redis.call('ZRANGE', rankings[w], rank - 1, rank - 1, 'WITHSCORES')
	return found[1] and {keyword = found[1], count = -found[2]}
end
local function set_cutoff(w, cutoff)
	redis.call('HSET', built, 'cutoff:' .. names[w], string.format('%.0f ', cutoff.count) .. cutoff.keyword)
end
-- Returns nil for a ranking that has no cutoff, because it is not built or format 1 built it.
local function raise_cutoff(w)
	local count, keyword = string.match(redis.call('HGET', built, 'cutoff:' .. names[w]) or '', '^(%d+) (.*)')
	if not count then return nil end
	local cutoff, last = {count = tonumber(count), keyword = keyword}, place(w, ranking_size)
	if not last or not is_above(last, cutoff) then return cutoff end
	set_cutoff(w, last)
	return last
end
local function is_complete(w, cutoff)
	local last = place(w, page_size)
	return cutoff.count == 0 or (last and not is_above(cutoff, last))
end
`
}

// The log changes if Redis loses its data, and with it what was built so far.
//
//	ARGV    the log, a window's position from 1, its stamp; then a count and a keyword to replace its cutoff
//	result  "ok", or nothing
var markBuiltScript = newSearchScript("flags=allow-oom", cutoffFunctions()+`
if ARGV[1] ~= log then return {} end
local w = tonumber(ARGV[2])
local cutoff = ARGV[4] and {count = tonumber(ARGV[4]), keyword = ARGV[5]} or raise_cutoff(w)
if not cutoff or not is_complete(w, cutoff) then return {} end
set_cutoff(w, cutoff)
redis.call('HSET', built, names[w], ARGV[3])
return {'ok'}`)

// MarkBuilt gives a window's ranking its stamp, and says whether it did. It does not if a
// keyword that Redis lacks may belong in the part that can be asked for, or if Redis has
// begun another log since the building began.
//
// cutoff ranks above every keyword that has not just been installed, and is zero if
// there is no such keyword. If it is nil, the ranking keeps the cutoff that it has.
func (r *Searches) MarkBuilt(ctx context.Context, log SearchLog, window model.SearchWindow, stamp string, cutoff *model.RankedKeyword) (bool, error) {
	args := []any{log.ID, window.Position(), stamp}
	if cutoff != nil {
		args = append(args, cutoff.Count, cutoff.Keyword)
	}
	fields, err := r.ask(ctx, markBuiltScript, args...)
	return len(fields) > 0, err
}
