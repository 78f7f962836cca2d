package redisstore

import (
	"context"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// RankedKeywords lists all that Redis has in a window's ranking, built or not.
func (r *Searches) RankedKeywords(ctx context.Context, window model.SearchWindow) ([]string, error) {
	keywords, err := r.client.ZRange(ctx, r.rankingKey(window), 0, -1).Result()
	return keywords, redisx.Unavailable(err)
}

// BlockedKeywords lists Redis's copy of the blocklist. It may repeat a keyword.
func (r *Searches) BlockedKeywords(ctx context.Context) ([]string, error) {
	var keywords []string
	scan := r.client.SScan(ctx, r.client.Keys.Search("blocked"), 0, "", model.SearchBatchSize).Iterator()
	for keyword := range scan.Vals(ctx) {
		keywords = append(keywords, keyword)
	}
	return keywords, redisx.Unavailable(scan.Err())
}

// Scores are set, never added to, so an error in one does not outlive the next install.
//
//	ARGV    the turn, and 1 to drop the head of the queue; then for each keyword:
//	        itself, its count in that head, 1 if it is blocked, its total in each window
//	result  "ok", or nothing if the turn has passed
var installScript = newSearchScript("flags=allow-oom", cutoffFunctions()+`
if ARGV[1] ~= log .. '/' .. turn then return {} end
next_turn()
local cutoffs = {}
for w in ipairs(rankings) do cutoffs[w] = raise_cutoff(w) end

local function changes(add, remove, key)
	return {add = {add, key}, remove = {remove, key}}
end
local function push(command, ...)
	for _, word in ipairs({...}) do command[#command + 1] = word end
end
local counts, blocks, scores = changes('HSET', 'HDEL', unflushed), changes('SADD', 'SREM', blocked), {}
for w, ranking in ipairs(rankings) do scores[w] = changes('ZADD', 'ZREM', ranking) end

local keywords, stride = {}, 3 + #rankings
for at = 3, #ARGV, stride do push(keywords, ARGV[at]) end
for i, count in ipairs(redis.call('HMGET', unflushed, unpack(keywords))) do
	local keyword, at = keywords[i], 3 + (i - 1) * stride
	local left, is_blocked = math.max((tonumber(count) or 0) - ARGV[at + 1], 0), ARGV[at + 2] == '1'
	if left > 0 then push(counts.add, keyword, left) else push(counts.remove, keyword) end
	push(is_blocked and blocks.add or blocks.remove, keyword)
	for w, score in ipairs(scores) do
		local total = ARGV[at + 2 + w] + left
		if total > 0 and not is_blocked then push(score.add, -total, keyword) else push(score.remove, keyword) end
	end
end

for _, change in ipairs({counts, blocks, unpack(scores)}) do
	if #change.remove > 2 then redis.call(unpack(change.remove)) end
	if #change.add > 2 then redis.call(unpack(change.add)) end
end
for w, ranking in ipairs(rankings) do
	redis.call('ZREMRANGEBYRANK', ranking, ranking_size, -1)
	if cutoffs[w] and not is_complete(w, cutoffs[w]) then redis.call('HSET', built, names[w], 'incomplete') end
end
if ARGV[2] == '1' then
	local name = string.match(redis.call('LPOP', queue) or '', '^[^\n]*\n[^\n]*') or ''
	redis.call('HSET', state, 'flushed', name, 'backlog', math.max(backlog - #keywords, 0))
end
return {'ok'}`)

// InstallTotals ranks keywords by their totals, which were read after log, plus
// their unflushed searches. It does nothing, and says so, if log's turn has passed.
func (r *Searches) InstallTotals(ctx context.Context, log SearchLog, totals []model.SearchTotals) (bool, error) {
	return r.install(ctx, log.Turn, totals, nil)
}

// Acknowledge is InstallTotals for the keywords of log's Head, in
// order, once PostgreSQL has that batch. It also drops the batch.
func (r *Searches) Acknowledge(ctx context.Context, log SearchLog, totals []model.SearchTotals) (bool, error) {
	return r.install(ctx, log.Turn, totals, log.Head)
}

func (r *Searches) install(ctx context.Context, turn string, totals []model.SearchTotals, flushed *model.SearchBatch) (bool, error) {
	args := []any{turn, flushed != nil}
	for i, t := range totals {
		var count int64
		if flushed != nil {
			count = flushed.Counts[i]
		}
		args = append(args, t.Keyword, count, t.Blocked, t.Hour, t.Day, t.Week, t.All)
	}
	fields, err := r.ask(ctx, installScript, args...)
	return len(fields) > 0, err
}
