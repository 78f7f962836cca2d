package lock_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/lock"
)

// A tap is a go-redis hook that counts what a Locker sends, and lets a test step in.
type tap struct {
	roundTrips atomic.Int64
	commands   atomic.Int64

	mu     sync.Mutex
	verbs  map[string]int
	around func(verb string, send func() error) error
	gate   chan struct{} // if not nil, new connections wait for it to close
}

// tapped returns a Locker whose first command is behind it, and with it the connection's
// handshake and the loading of the script.
func (r *rig) tapped(opts ...lock.Option) (*lock.Locker, *tap) {
	client, tp := r.client(), &tap{verbs: map[string]int{}}
	warm := lock.New(client, lock.WithWait(patience))
	if err := take(r, warm, "warm").Release(); err != nil {
		r.Fatal(err)
	}
	warm.Close()
	client.AddHook(tp)
	return newLocker(r, client, opts...), tp
}

// intercept has around send, or not send, each command that is not in a pipeline.
func (tp *tap) intercept(around func(verb string, send func() error) error) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.around = around
}

// holdDials keeps new connections from being made until the returned function is called.
func (tp *tap) holdDials() (resume func()) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	gate := make(chan struct{})
	tp.gate = gate
	return func() { close(gate) }
}

func (tp *tap) sent(verb string) int {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	return tp.verbs[verb]
}

// count notes each request in a run of the script, and returns the last one's verb.
func (tp *tap) count(cmd redis.Cmder) (verb string) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	args := cmd.Args()
	for _, request := range args[3+args[2].(int):] {
		verb, _, _ = strings.Cut(request.(string), " ")
		tp.verbs[verb]++
		tp.commands.Add(1)
	}
	return verb
}

func (tp *tap) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		tp.mu.Lock()
		gate := tp.gate
		tp.mu.Unlock()
		if gate != nil {
			<-gate
		}
		return next(ctx, network, addr)
	}
}

func (tp *tap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() != "evalsha" {
			return next(ctx, cmd)
		}
		tp.roundTrips.Add(1)
		verb := tp.count(cmd)
		tp.mu.Lock()
		around := tp.around
		tp.mu.Unlock()
		if around == nil {
			return next(ctx, cmd)
		}
		return around(verb, func() error { return next(ctx, cmd) })
	}
}

func (tp *tap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() == "evalsha" {
			tp.roundTrips.Add(1)
			for _, cmd := range cmds {
				tp.count(cmd)
			}
		}
		return next(ctx, cmds)
	}
}
