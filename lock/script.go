package lock

import (
	"context"
	_ "embed" // for the script
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed script.lua
var scriptSource string

var scriptHash = []byte(redis.NewScript(scriptSource).Hash())

// A call is one run of the script. Its reply and err may be read once done is closed.
type call struct {
	args     []any // the number of keys, the keys, the arguments
	deadline time.Time
	hash     countedHash
	done     chan struct{}
	reply    reply
	err      error
}

type reply struct {
	value    int64
	repeated bool // go-redis sent the command more than once, and this is the last answer
}

// A countedHash is the script's hash as an argument that counts how often go-redis writes
// it to a connection. Nothing else shows that go-redis has retried.
type countedHash struct{ writes atomic.Int32 }

func (h *countedHash) MarshalBinary() ([]byte, error) {
	h.writes.Add(1)
	return scriptHash, nil
}

func (h *countedHash) String() string { return string(scriptHash) }

func (c *call) byHash(ctx context.Context) *redis.IntCmd {
	return redis.NewIntCmd(ctx, slices.Concat([]any{"evalsha", &c.hash}, c.args)...)
}

// bySource restates the call for a Redis that does not have the script yet.
func (c *call) bySource(ctx context.Context) *redis.IntCmd {
	return redis.NewIntCmd(ctx, slices.Concat([]any{"eval", scriptSource}, c.args)...)
}

func lacksScript(cmd redis.Cmder) bool {
	return cmd.Err() != nil && redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT")
}

func (c *call) finish(value int64, err error) {
	c.reply, c.err = reply{value: value, repeated: c.hash.writes.Load() > 1}, err
	close(c.done)
}
