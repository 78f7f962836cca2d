package redisstore

import (
	"context"
	"time"

	"github.com/likelock/likelock/service/model"
)

// TopSearches is the start of a ranking in Redis.
type TopSearches struct {
	Ranking []model.RankedKeyword
	// Cutoff ranks above every keyword that Redis lacks. Its Count is 0 if there is none.
	Cutoff model.RankedKeyword
	// Now and WordsVersion are as in SearchLog.
	Now          time.Time
	WordsVersion string
}

// The ranking is in order already, so without a prefix a read costs only what it returns.
//
//	ARGV    a window's position from 1, the most ranks wanted, the two texts of each model.KeywordRange
//	result  the time, the version of the words, the cutoff, and each rank, as a keyword and its score; or nothing
var topScript = newSearchScript("flags=allow-oom", cutoffFunctions()+`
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
func (r *Searches) Top(ctx context.Context, window model.SearchWindow, prefix model.KeywordPrefix, limit int) (TopSearches, error) {
	args := []any{window.Position(), limit}
	for _, picked := range prefix {
		args = append(args, picked.First, picked.Last)
	}
	fields, err := r.ask(ctx, topScript, args...)
	if err != nil {
		return TopSearches{}, err
	}
	if len(fields) == 0 {
		return TopSearches{}, model.ErrNotLoaded
	}
	ranks := make([]model.RankedKeyword, len(fields)/2-1)
	for i := range ranks {
		ranks[i] = model.RankedKeyword{Keyword: fields[2*i+2], Count: -wholeNumber(fields[2*i+3])}
	}
	return TopSearches{Now: time.UnixMilli(wholeNumber(fields[0])), WordsVersion: fields[1], Cutoff: ranks[0], Ranking: ranks[1:]}, nil
}
