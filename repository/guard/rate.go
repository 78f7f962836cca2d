package guard

import (
	"context"
	"fmt"
	"time"

	"github.com/likelock/likelock/repository/redisx"
)

// countRequestScript counts one request in a window that the first request opens.
//
//	KEYS    the caller's counter
//	ARGV    the window in milliseconds
//	result  {requests so far, milliseconds left}
var countRequestScript = redisx.NewScript(`
local count = redis.call('INCR', KEYS[1])
redis.call('PEXPIRE', KEYS[1], ARGV[1], 'LT')
return {count, redis.call('PTTL', KEYS[1])}`)

// CountRequest counts a request of caller, and gives the count in its window and the time left of that.
func (s *Store) CountRequest(ctx context.Context, caller string, window time.Duration) (count int64, left time.Duration, err error) {
	call := &redisx.Call{Keys: []string{s.redis.Keys.Rate(caller)}, Args: []any{window.Milliseconds()}}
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
