package redisstore

import (
	"context"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository/redisstore/redisx"
)

// countRequestScript counts requests in a window that the first request opens.
// It repeats INCR, since the Redis user in the manual has no INCRBY.
//
//	KEYS    the caller's counter
//	ARGV    the window in milliseconds, the number of requests
//	result  {requests so far, milliseconds left}
var countRequestScript = redisx.NewScript(`
local count
for _ = 1, ARGV[2] do count = redis.call('INCR', KEYS[1]) end
redis.call('PEXPIRE', KEYS[1], ARGV[1], 'LT')
return {count, redis.call('PTTL', KEYS[1])}`)

// CountRequest counts n requests of caller, and gives the count in its window and the time left of that.
func (s *Limits) CountRequest(ctx context.Context, caller string, n int64, window time.Duration) (count int64, left time.Duration, err error) {
	call := &redisx.Call{Keys: []string{s.redis.Keys.Rate(caller)}, Args: []any{window.Milliseconds(), n}}
	if s.redis.Run(ctx, countRequestScript, call); call.Err != nil {
		return 0, 0, call.Err
	}
	reply, _ := call.Reply.([]any)
	if len(reply) != 2 {
		return 0, 0, fmt.Errorf("count a request: unexpected reply %v", call.Reply)
	}
	count, _ = reply[0].(int64)
	millis, _ := reply[1].(int64)
	return count, time.Duration(millis) * time.Millisecond, nil
}
