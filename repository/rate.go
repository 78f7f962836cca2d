package repository

import (
	"context"
	"fmt"
	"time"
)

// countRequestScript counts one request in a window that the first request opens.
//
//	KEYS    the caller's counter
//	ARGV    the window in milliseconds
//	result  {requests so far, milliseconds left}
var countRequestScript = newScript(`
local count = redis.call('INCR', KEYS[1])
redis.call('PEXPIRE', KEYS[1], ARGV[1], 'LT')
return {count, redis.call('PTTL', KEYS[1])}`)

// CountRequest counts a request of caller, and gives the count in its window and the time left of that.
func (r *Redis) CountRequest(ctx context.Context, caller string, window time.Duration) (count int64, left time.Duration, err error) {
	call := &scriptCall{keys: []string{r.Keys.rate(caller)}, args: []any{window.Milliseconds()}}
	if r.run(ctx, countRequestScript, call); call.err != nil {
		return 0, 0, call.err
	}
	reply, _ := call.reply.([]any)
	if len(reply) != 2 {
		return 0, 0, fmt.Errorf("count a request: unexpected reply %v", call.reply)
	}
	count, _ = reply[0].(int64)
	millis, _ := reply[1].(int64)
	return count, time.Duration(millis) * time.Millisecond, nil
}
