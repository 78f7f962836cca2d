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

// A spy is a go-redis hook that counts what a Locker sends, and lets a test step in.
type spy struct {
	roundTrips atomic.Int64
	commands   atomic.Int64

	mu     sync.Mutex
	verbs  map[string]int
	around func(verb string, send func() error) error
	gate   chan struct{} // if not nil, new connections wait for it to close
}

// spiedLocker returns a Locker and its spy. The connection is open and the script is loaded
// already, so the spy counts neither.
func (r *fixture) spiedLocker(opts ...lock.Option) (*lock.Locker, *spy) {
	client, s := r.client(), &spy{verbs: map[string]int{}}
	warm := lock.New(client, lock.WithWait(testTimeout))
	if err := take(r, warm, "warm").Release(); err != nil {
		r.Fatal(err)
	}
	warm.Close()
	client.AddHook(s)
	return newLocker(r, client, opts...), s
}

// intercept has around send, or not send, each command that is not in a pipeline.
func (s *spy) intercept(around func(verb string, send func() error) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.around = around
}

// holdDials keeps new connections from being made until the returned function is called.
func (s *spy) holdDials() (resume func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gate := make(chan struct{})
	s.gate = gate
	return func() { close(gate) }
}

func (s *spy) sent(verb string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.verbs[verb]
}

// count notes each request in a run of the script, and returns the last one's verb.
func (s *spy) count(cmd redis.Cmder) (verb string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	args := cmd.Args()
	for _, request := range args[3+args[2].(int):] {
		verb, _, _ = strings.Cut(request.(string), " ")
		s.verbs[verb]++
		s.commands.Add(1)
	}
	return verb
}

func (s *spy) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		s.mu.Lock()
		gate := s.gate
		s.mu.Unlock()
		if gate != nil {
			<-gate
		}
		return next(ctx, network, addr)
	}
}

func (s *spy) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() != "evalsha" {
			return next(ctx, cmd)
		}
		s.roundTrips.Add(1)
		verb := s.count(cmd)
		s.mu.Lock()
		around := s.around
		s.mu.Unlock()
		if around == nil {
			return next(ctx, cmd)
		}
		return around(verb, func() error { return next(ctx, cmd) })
	}
}

func (s *spy) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() == "evalsha" {
			s.roundTrips.Add(1)
			for _, cmd := range cmds {
				s.count(cmd)
			}
		}
		return next(ctx, cmds)
	}
}
