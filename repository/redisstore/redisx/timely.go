package redisx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/service/model"
)

const (
	// arrivalLimit is how long a timely script may take to reach Redis.
	arrivalLimit = time.Second
	// clockLife is how long a reading of a node's clock is used. Clocks drift, and after a failover it is another machine's.
	clockLife = time.Minute
	// lateTries is how often a timely script is sent. The first try may only serve to read the clock.
	lateTries = 3
)

// lateGuard starts a timely script. It takes the last argument, which is the time by which the script must begin.
const lateGuard = `
do
	local clock = redis.call('TIME')
	local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
	if now > tonumber(table.remove(ARGV)) then return redis.error_reply(string.format('LATE %.0f', now)) end
end
`

// Timely returns the script in a form that does not begin after its caller has been told of an unknown outcome.
// A command that is held up in the network outlives its connection. Without this, a like that got 504 could land
// after the unlike that its client sent next. The script's first line must be its shebang.
func (s Script) Timely() Script {
	shebang, body, _ := strings.Cut(s.source, "\n")
	timely := NewScript(shebang + lateGuard + body)
	timely.isTimely = true
	return timely
}

// clockReading is what a node's clock showed, in milliseconds, shortly before a moment of this process.
type clockReading struct {
	millis int64
	at     time.Time
}

// runTimely sends the calls with a deadline, and again those that Redis found late.
func (r *Client) runTimely(ctx context.Context, s Script, calls []*Call) {
	var unknownUntil time.Time
	for try := 0; try < lateTries && len(calls) > 0; try++ {
		deadline := time.Now().Add(arrivalLimit)
		nodes := make([]string, len(calls))
		for i, call := range calls {
			nodes[i] = r.nodeOf(ctx, call)
			call.Args = append(slices.Clip(call.Args), r.clockAt(nodes[i], deadline))
		}
		r.run(ctx, s, calls)

		var late []*Call
		for i, call := range calls {
			call.Args = call.Args[:len(call.Args)-1]
			if millis, isLate := lateAt(call.Err); isLate {
				r.clocks.Store(nodes[i], clockReading{millis: millis, at: time.Now()})
				call.Err, late = Unavailable(call.Err), append(late, call)
			} else if errors.Is(call.Err, model.ErrOutcomeUnknown) {
				unknownUntil = deadline
			}
		}
		calls = late
	}
	time.Sleep(time.Until(unknownUntil))
}

// nodeOf names the node that a call goes to.
func (r *Client) nodeOf(ctx context.Context, call *Call) (addr string) {
	if r.cluster != nil {
		addr, _ = r.cluster.master(ctx, call.Keys[0]) // If this fails, so does the call.
	}
	return addr
}

// clockAt is a time that the node's clock has reached by t, so the two machines' clocks need not agree.
// It is 0 without a recent reading. The node then finds the script late, and says what time it is.
func (r *Client) clockAt(node string, t time.Time) int64 {
	stored, _ := r.clocks.Load(node)
	reading, _ := stored.(clockReading)
	if time.Since(reading.at) > clockLife {
		return 0
	}
	return reading.millis + t.Sub(reading.at).Milliseconds()
}

// lateAt reads the error of lateGuard.
func lateAt(err error) (millis int64, isLate bool) {
	refusal, isRefusal := errors.AsType[redis.Error](err)
	if !isRefusal {
		return 0, false
	}
	_, err = fmt.Sscanf(refusal.Error(), "LATE %d", &millis)
	return millis, err == nil
}
