package redisstore

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// newSearchScript makes a script that runs body on the searches in Redis.
//
// Searches gather in the open batch, which holds those of one minute. Closed
// batches wait in the queue, as text, and PostgreSQL takes them in order. A
// batch is named by its log and a number that only grows: when it was opened,
// in milliseconds.
//
// Redis gets a new replication id whenever it may have gone back in time. The
// open batch may then be the start of one that was flushed, so it is closed,
// and what follows goes to a new log. The rankings count as not built.
//
// The turn is a counter for optimistic concurrency. It rises whenever the head of the queue
// changes, or totals from PostgreSQL are written to the rankings. A caller reads it before it
// queries PostgreSQL, and installScript refuses that caller's totals if it has changed since.
//
//	KEYS  see NewSearches
func newSearchScript(flags, body string) redisx.Script {
	return redisx.NewScript(`#!lua ` + flags + `
local state, built, open, queue, unflushed, blocked = unpack(KEYS, 1, 6)
local rankings, ranking_size = {unpack(KEYS, 7)}, ` + strconv.Itoa(model.SearchRankingSize) + `
local replid = string.match(redis.call('INFO', 'replication'), 'master_replid:(%x+)')
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local fresh_log = replid .. ':' .. clock[1] .. '.' .. clock[2]

local fields = redis.call('HMGET', state, 'replid', 'log', 'batch', 'turn', 'backlog')
local log, batch = fields[2] or fresh_log, tonumber(fields[3]) or 0
local turn, backlog = tonumber(fields[4]) or 0, tonumber(fields[5]) or 0

local function next_turn() turn = redis.call('HINCRBY', state, 'turn', 1) end
local function close()
	local counts = redis.call('HGETALL', open)
	if #counts == 0 then return end
	local text = log .. '\n' .. batch .. '\n' .. table.concat(counts, '\n')
	if redis.call('RPUSH', queue, text) == 1 then next_turn() end
	redis.call('UNLINK', open)
end

if fields[1] ~= replid then
	close()
	log = fresh_log
	redis.call('HSET', state, 'replid', replid, 'log', log)
	redis.call('DEL', built)
end
` + body)
}

// run runs a newSearchScript.
func (r *Searches) run(ctx context.Context, s redisx.Script, args ...any) (any, error) {
	call := redisx.Call{Keys: r.keys, Args: args}
	r.client.Run(ctx, s, &call)
	return call.Reply, call.Err
}

// ask runs a newSearchScript that changes no count, so a lost reply is ErrUnavailable and not ErrOutcomeUnknown.
func (r *Searches) ask(ctx context.Context, s redisx.Script, args ...any) ([]string, error) {
	reply, err := r.run(ctx, s, args...)
	if errors.Is(err, model.ErrOutcomeUnknown) {
		err = redisx.Unavailable(err)
	}
	values, _ := reply.([]any)
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i], _ = value.(string)
	}
	return texts, err
}

// A ranking's scores are negative, so that Redis's own order is by count,
// highest first, and then by keyword. A keyword that a ranking lacks enters it
// with its unflushed searches; the flush of those adds what PostgreSQL has.
//
//	ARGV    keyword
//	result  1, or 0 if the backlog is full
var countSearchScript = newSearchScript("", `
local keyword = ARGV[1]
local size = redis.call('HLEN', open)
local current = size > 0 and math.floor(now / 60000) <= math.floor(batch / 60000)
if not current or redis.call('HEXISTS', open, keyword) == 0 then
	if backlog >= `+strconv.Itoa(model.MaxSearchBacklog)+` then return 0 end
	if not current or size >= `+strconv.Itoa(model.SearchBatchSize)+` then
		close()
		redis.call('HSET', state, 'batch', math.max(now, batch + 1))
	end
	redis.call('HINCRBY', state, 'backlog', 1)
end
redis.call('HINCRBY', open, keyword, 1)
local count = redis.call('HINCRBY', unflushed, keyword, 1)

if redis.call('SISMEMBER', blocked, keyword) == 0 then
	for _, ranking in ipairs(rankings) do
		if not redis.call('ZADD', ranking, 'XX', 'INCR', -1, keyword) then
			redis.call('ZADD', ranking, -count, keyword)
			redis.call('ZREMRANGEBYRANK', ranking, ranking_size, -1)
		end
	end
end
return 1`).Timely()

// Count counts and ranks one search, or fails with an OverloadedError.
func (r *Searches) Count(ctx context.Context, keyword string) error {
	reply, err := r.run(ctx, countSearchScript, keyword)
	if err == nil && reply != int64(1) {
		return model.Overloadedf("unflushed searches have reached their limit of %d keywords", model.MaxSearchBacklog)
	}
	return err
}

// SearchLog is the unflushed searches at one moment.
type SearchLog struct {
	ID, Turn string
	// Now is by Redis's clock, which all servers share.
	Now time.Time
	// Head is the oldest closed batch, or nil.
	Head *model.SearchBatch
	// Newest is the number of the batch that was opened last.
	Newest int64
	// Backlog is how many keywords the batches hold, and Unflushed how many
	// searches for the keyword that was asked about.
	Backlog, Unflushed int64
	// Built has, for each window's name, the stamp that MarkBuilt gave it.
	Built map[string]string
	// Flushed names the batch that was flushed last, or is nil.
	Flushed *model.SearchBatch
	// Incarnation identifies the run of PostgreSQL for which the rankings were last rebuilt. It
	// changes with each restart, failover or restore: see model.SiteIdentity.
	Incarnation string
}

// Oldest names the oldest batch, closed or open, of a log that has a Backlog.
func (l SearchLog) Oldest() *model.SearchBatch {
	if l.Head != nil {
		return l.Head
	}
	return &model.SearchBatch{Log: l.ID, Number: l.Newest}
}

// Age is how long the oldest unflushed search has waited.
func (l SearchLog) Age() time.Duration {
	if l.Backlog == 0 {
		return 0
	}
	return l.Now.Sub(time.UnixMilli(l.Oldest().Number))
}

// The script runs in a full Redis too: a flush is what makes room.
//
//	ARGV    a keyword, and 1 to close the open batch if no other is waiting
//	result  the fields of SearchLog
var readLogScript = newSearchScript("flags=allow-oom", `
if ARGV[2] == '1' and redis.call('LLEN', queue) == 0 then close() end
if redis.call('EXISTS', open, queue) == 0 then backlog = 0 end
return {log, log .. '/' .. turn, tostring(now), tostring(batch), tostring(backlog),
	redis.call('HGET', unflushed, ARGV[1]) or '0', redis.call('LINDEX', queue, 0) or '',
	redis.call('HGET', state, 'flushed') or '', redis.call('HGET', state, 'incarnation') or '',
	unpack(redis.call('HGETALL', built))}`)

// ReadLog looks at the unflushed searches, and at those for keyword, which may be empty.
func (r *Searches) ReadLog(ctx context.Context, keyword string) (SearchLog, error) {
	return r.readLog(ctx, keyword, false)
}

// Seal is ReadLog for a flush: Head is nil only if nothing is unflushed.
func (r *Searches) Seal(ctx context.Context) (SearchLog, error) {
	return r.readLog(ctx, "", true)
}

func (r *Searches) readLog(ctx context.Context, keyword string, seal bool) (SearchLog, error) {
	fields, err := r.ask(ctx, readLogScript, keyword, seal)
	if err != nil {
		return SearchLog{}, err
	}
	log := SearchLog{
		ID: fields[0], Turn: fields[1], Now: time.UnixMilli(wholeNumber(fields[2])), Newest: wholeNumber(fields[3]),
		Backlog: wholeNumber(fields[4]), Unflushed: wholeNumber(fields[5]), Built: map[string]string{}, Incarnation: fields[8],
	}
	if lines := strings.Split(fields[6], "\n"); len(lines) > 1 {
		log.Head = &model.SearchBatch{Log: lines[0], Number: wholeNumber(lines[1])}
		for i := 2; i+1 < len(lines); i += 2 {
			log.Head.Keywords = append(log.Head.Keywords, lines[i])
			log.Head.Counts = append(log.Head.Counts, wholeNumber(lines[i+1]))
		}
	}
	if id, number, ok := strings.Cut(fields[7], "\n"); ok {
		log.Flushed = &model.SearchBatch{Log: id, Number: wholeNumber(number)}
	}
	for i := 9; i+1 < len(fields); i += 2 {
		log.Built[fields[i]] = fields[i+1]
	}
	return log, nil
}

// wholeNumber reads a number that a script wrote.
func wholeNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// HasUnflushed says whether any search waits for a flush.
func (r *Searches) HasUnflushed(ctx context.Context) (bool, error) {
	found, err := r.client.Exists(ctx, r.client.Keys.Search("open"), r.client.Keys.Search("queue")).Result()
	return found > 0, redisx.Unavailable(err)
}
