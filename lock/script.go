package lock

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed script.lua
var scriptSource string

var scriptHash = []byte(redis.NewScript(scriptSource).Hash())

// A request is one operation for script.lua, whose header explains the fields.
type request struct {
	claim
	verb       string
	amount     int64
	entryTTL   time.Duration
	since, age int64
	counter    string
	prefix     string
}

func (r *request) encode(lockerID string) string {
	var room [128]byte
	b := append(room[:0], r.verb...)
	if r.verb == "read" && r.permits > 0 {
		b = strconv.AppendInt(append(b, '/'), int64(r.permits), 10)
	}
	b = append(append(b, ' '), lockerID...)
	b = strconv.AppendInt(append(b, ':'), r.number, 10)
	for _, n := range [...]int64{r.amount, r.first, millis(r.entryTTL), r.since, r.age} {
		b = strconv.AppendInt(append(b, ' '), n, 10)
	}
	if r.prefix != "" {
		b = append(append(b, ' '), r.prefix...)
	}
	return string(b)
}

// millis rounds up, so that Redis never ends a lease before its holder does.
func millis(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

// A call is a request to be sent to one node. Its answer function is called once, perhaps
// under a mutex, so it must not block.
type call struct {
	*request
	deadline time.Time
	answer   func(reply)
	// background says that no caller waits for the answer, and that later calls may overtake it.
	background bool
}

type reply struct {
	value    int64
	repeated bool // the request was sent more than once, and this is the last answer
	err      error
}

// A scriptRun is one EVALSHA command, which carries one call or several.
type scriptRun struct {
	calls    []call
	hash     countedHash
	args     []any
	cmd      *redis.IntSliceCmd
	repeated bool
}

func newScriptRun(ctx context.Context, lockerID string, calls []call) *scriptRun {
	run := &scriptRun{calls: calls}
	args := append(make([]any, 0, 4+3*len(calls)), "evalsha", &run.hash, nil)
	for _, c := range calls {
		args = append(args, c.key, queueKey(c.key))
	}
	if counter := calls[0].counter; counter != "" {
		args = append(args, counter)
	}
	args[2] = len(args) - 3
	for _, c := range calls {
		args = append(args, c.encode(lockerID))
	}
	run.args, run.cmd = args, redis.NewIntSliceCmd(ctx, args...)
	return run
}

// failedWith reports whether Redis itself answered with an error that begins with prefix.
func (run *scriptRun) failedWith(prefix string) bool {
	return run.cmd.Err() != nil && redis.HasErrorPrefix(run.cmd.Err(), prefix)
}

// withSource rebuilds the command as EVAL, for a Redis that does not have the script yet.
func (run *scriptRun) withSource(ctx context.Context) *redis.IntSliceCmd {
	run.cmd = redis.NewIntSliceCmd(ctx, slices.Concat([]any{"eval", scriptSource}, run.args[2:])...)
	return run.cmd
}

func (run *scriptRun) answer() {
	values, err := run.cmd.Result()
	if err == nil && len(values) != len(run.calls) {
		err = fmt.Errorf("%d replies to %d requests", len(values), len(run.calls))
	}
	got := reply{repeated: run.repeated || run.hash.writes.Load() > 1, err: err}
	for i, c := range run.calls {
		if err == nil {
			got.value = values[i]
		}
		c.answer(got)
	}
}

// A countedHash is the script's hash as an argument that counts how often go-redis writes
// it to a connection. Nothing else shows that go-redis has retried.
type countedHash struct{ writes atomic.Int32 }

func (h *countedHash) MarshalBinary() ([]byte, error) {
	h.writes.Add(1)
	return scriptHash, nil
}

func (h *countedHash) String() string { return string(scriptHash) }
