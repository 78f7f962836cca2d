package redisstore

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// maxWindows is how many targets and keywords are remembered for one caller.
const maxWindows = 10_000

// WindowClaim identifies one request's attempt to open a deduplication window for a target or
// keyword. CloseWindow uses it to undo only that request's window.
type WindowClaim struct {
	caller model.Caller
	// subject is a digest, so that all are one size and Redis does not spell
	// out what a member searched for.
	subject string
	// nonce tells this claim from another request's for the same subject.
	nonce int
}

// NewWindowClaim makes a claim for the caller's member, or else for its address.
func NewWindowClaim(caller model.Caller, subject string) WindowClaim {
	digest := sha256.Sum256([]byte(subject))
	return WindowClaim{caller: caller, subject: string(digest[:12]), nonce: rand.N(1000)}
}

// A caller has one sorted set, which ends with the last of its windows. A
// score is when a window ends, in milliseconds, followed by a nonce's three digits.
//
//	KEYS    the caller's set
//	ARGV    subject, nonce, the window in milliseconds
//	result  1, or 0 for a repeat
var openWindowScript = redisx.NewScript(`#!lua
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
if (tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1])) or 0) >= now * 1000 then return 0 end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now * 1000 - 1)
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -` + strconv.Itoa(maxWindows) + `)
redis.call('ZADD', KEYS[1], (now + ARGV[3]) * 1000 + ARGV[2], ARGV[1])
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[3]) then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
return 1`).Timely()

// OpenWindow opens a window for claim, and says false if one is open already.
func (s *Limits) OpenWindow(ctx context.Context, claim WindowClaim, window time.Duration) (bool, error) {
	call := s.call(claim, window.Milliseconds())
	s.redis.Run(ctx, openWindowScript, call)
	return call.Reply == int64(1), call.Err
}

// The nonce keeps a late release from ending a window that another request opened.
//
//	KEYS  the caller's set
//	ARGV  subject, nonce
var closeWindowScript = redisx.NewScript(`#!lua flags=allow-oom
local score = redis.call('ZSCORE', KEYS[1], ARGV[1])
if score and score % 1000 == tonumber(ARGV[2]) then redis.call('ZREM', KEYS[1], ARGV[1]) end
return 1`)

// CloseWindow ends the window that claim opened, if it opened one.
func (s *Limits) CloseWindow(ctx context.Context, claim WindowClaim) error {
	call := s.call(claim)
	s.redis.Run(ctx, closeWindowScript, call)
	return call.Err
}

func (s *Limits) call(claim WindowClaim, more ...any) *redisx.Call {
	return &redisx.Call{Keys: []string{s.redis.Keys.Windows(claim.caller)}, Args: append([]any{claim.subject, claim.nonce}, more...)}
}

// EraseWindows ends all of a member's windows.
func (s *Limits) EraseWindows(ctx context.Context, member string) error {
	return redisx.Unavailable(s.redis.Unlink(ctx, s.redis.Keys.Windows(model.Caller{Member: member})).Err())
}
