package apptest

import (
	"slices"
	"testing"

	"github.com/likelock/likelock/app/test/stacktest"
)

// Server is a `likelock serve` process, and a Client of it that has the API key.
type Server struct {
	*Process
	Client

	binary Binary
	args   []string
}

// Serve starts `likelock serve` on the stores and waits until it listens.
func (b Binary) Serve(tb testing.TB, stores Stores, flags ...string) *Server {
	tb.Helper()
	// As variables, so that flags overrule them.
	b.Env = slices.Concat(stores.Env(), []string{
		"LIKELOCK_LISTEN=" + stacktest.Port(tb).Addr(),
		"LIKELOCK_API_KEY=" + APIKey,
	}, b.Env)
	s := &Server{binary: b, args: append([]string{"serve"}, flags...)}
	s.Process = b.Start(tb, s.args...)
	s.Client = NewClient(tb, s.AwaitURL())
	return s
}

// AwaitURL waits until the process listens, and gives its first URL.
func (p *Process) AwaitURL() string {
	p.tb.Helper()
	return "http://" + p.Await(`msg=listening addr=(\S+)\s`)[1]
}

// Restart starts a stopped or killed server again, at the same address, so its
// Client stays good.
func (s *Server) Restart() {
	tb := s.Process.tb
	tb.Helper()
	s.Process = s.binary.Start(tb, s.args...)
	s.AwaitURL()
}
