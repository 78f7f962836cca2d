package lock

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	redsyncredis "github.com/go-redsync/redsync/v4/redis"
)

// The bits of the script's reply.
const (
	replyHas = 1 << iota
	replyHad
	replyRivals
)

// splitGrace is the least time that the last nodes get to settle a split vote.
const splitGrace = 10 * time.Millisecond

// A round is one command put to every node, and the count of their answers. It is a
// context because that is all that redsync passes on to a pool.
type round struct {
	context.Context
	cancel  context.CancelFunc // set only for a try on a quorum
	started time.Time
	grace   time.Duration
	request
	nodes int32

	answered atomic.Int32
	granted  atomic.Int32
	failed   atomic.Int32
	unknown  atomic.Int32 // nodes on which the Locker had no hold
	rivals   atomic.Bool
}

type currentRound struct{}

func (s *store) newRound(req request) *round {
	r := &round{Context: context.Background(), request: req, nodes: int32(len(s.nodes))}
	if r.nodes > 1 && r.trying() {
		r.Context, r.cancel = context.WithCancel(r.Context)
		r.started = time.Now()
	}
	return r
}

func (r *round) trying() bool { return r.verb == "write" || r.verb == "read" }

func (r *round) Value(key any) any {
	if _, ok := key.(currentRound); ok {
		return r
	}
	return r.Context.Value(key)
}

func (r *round) finish() {
	if r.cancel != nil {
		r.cancel()
	}
}

func (r *round) quorum() int32 { return r.nodes/2 + 1 }

// heard reports whether a quorum answered, whatever it said.
func (r *round) heard() bool { return r.answered.Load() >= r.quorum() }

// disowned reports whether so many nodes knew of no hold that it cannot have had a quorum.
func (r *round) disowned() bool { return r.unknown.Load() > r.nodes-r.quorum() }

// holdError is the outcome of a round that ended a hold, given its last error.
func (r *round) holdError(err error) error {
	switch {
	case r.disowned():
		return errLostGone
	case r.heard():
		return nil
	default:
		return unavailable(err)
	}
}

// count takes in a node's reply. It returns true for the one reply that settles the
// round: with it a quorum has answered, or no longer can.
func (r *round) count(got reply) (settled bool) {
	if got.err != nil {
		return r.failed.Add(1) == r.nodes-r.quorum()+1
	}
	if got.value&replyHas != 0 {
		r.granted.Add(1)
	}
	if got.value&replyRivals != 0 {
		r.rivals.Store(true)
	}
	// A release that ran twice finds no hold the second time, which proves no loss.
	if got.value&replyHad == 0 && !got.repeated {
		r.unknown.Add(1)
	}
	if r.answered.Add(1) != r.quorum() {
		return false
	}
	if granted := r.granted.Load(); r.cancel != nil && granted > 0 && granted < r.quorum() {
		// redsync would wait out a frozen node to settle a split vote. Asking again is quicker.
		time.AfterFunc(max(r.grace, 2*time.Since(r.started)), r.cancel)
	}
	return true
}

// Get makes a node a redsync pool.
func (n *node) Get(ctx context.Context) (redsyncredis.Conn, error) {
	r, ok := ctx.Value(currentRound{}).(*round)
	if !ok {
		return nil, errors.New("lock: a pool was used outside a round")
	}
	return &roundConn{ctx: ctx, node: n, round: r}, nil
}

// A roundConn answers redsync's commands with the round's. To lock and extend,
// redsync calls only the three methods below.
type roundConn struct {
	redsyncredis.Conn
	ctx   context.Context
	node  *node
	round *round
}

func (c *roundConn) SetNX(string, string, time.Duration) (bool, error) {
	bits, err := c.ask()
	return bits&replyHas != 0, err
}

func (c *roundConn) Eval(*redsyncredis.Script, ...any) (any, error) {
	if c.round.trying() {
		// redsync releases after a failed try, which would give up the place in the queue.
		// The pursuit's next command takes back whatever this one got.
		return int64(1), nil
	}
	bits, err := c.ask()
	return bits & replyHad, err
}

func (c *roundConn) Close() error { return nil }

func (c *roundConn) ask() (int64, error) {
	got := c.node.ask(c.ctx, &c.round.request)
	c.round.count(got)
	return got.value, got.err
}
