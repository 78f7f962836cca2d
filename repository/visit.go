package repository

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"strconv"
	"time"
)

// MaxVisits is how many boards and keywords are remembered for one visitor.
const MaxVisits = 10_000

// Visitor is whom a view or search window holds: a member, or else an address.
type Visitor struct {
	Member, Address string
}

// Visit is a visitor's claim to be counted for one board or keyword.
type Visit struct {
	visitor Visitor
	// subject is a digest, so that all are one size and Redis does not spell
	// out what a member searched for.
	subject string
	// mark tells this claim from another request's for the same subject.
	mark int
}

// NewVisit names a visit to subject.
func NewVisit(visitor Visitor, subject string) Visit {
	digest := sha256.Sum256([]byte(subject))
	return Visit{visitor: visitor, subject: string(digest[:12]), mark: rand.N(1000)}
}

// A visitor has one sorted set, which ends with the last of its windows. A
// score is when a window ends, in milliseconds, followed by a mark's three digits.
//
//	KEYS    the visitor's set
//	ARGV    subject, mark, the window in milliseconds
//	result  1, or 0 for a repeat
var claimVisitScript = newScript(`#!lua
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if (tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1])) or 0) >= now * 1000 then return 0 end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now * 1000 - 1)
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -` + strconv.Itoa(MaxVisits) + `)
redis.call('ZADD', KEYS[1], (now + ARGV[3]) * 1000 + ARGV[2], ARGV[1])
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
return 1`)

// ClaimVisit opens a window for visit, and says false if one is open already.
func (r *Redis) ClaimVisit(ctx context.Context, visit Visit, window time.Duration) (bool, error) {
	call := r.visitCall(visit, window.Milliseconds())
	r.run(ctx, claimVisitScript, call)
	return call.reply == int64(1), call.err
}

// The mark keeps a late release from ending a window that another request opened.
//
//	KEYS  the visitor's set
//	ARGV  subject, mark
var releaseVisitScript = newScript(`#!lua flags=allow-oom
local score = redis.call('ZSCORE', KEYS[1], ARGV[1])
if score and score % 1000 == tonumber(ARGV[2]) then redis.call('ZREM', KEYS[1], ARGV[1]) end
return 1`)

// ReleaseVisit ends the window that visit opened, if it opened one.
func (r *Redis) ReleaseVisit(ctx context.Context, visit Visit) error {
	call := r.visitCall(visit)
	r.run(ctx, releaseVisitScript, call)
	return call.err
}

func (r *Redis) visitCall(visit Visit, more ...any) *scriptCall {
	return &scriptCall{keys: []string{r.Keys.visits(visit.visitor)}, args: append([]any{visit.subject, visit.mark}, more...)}
}

// EraseVisits ends all of a member's windows.
func (r *Redis) EraseVisits(ctx context.Context, member string) error {
	return unavailable(r.Client.Unlink(ctx, r.Keys.visits(Visitor{Member: member})).Err())
}
