package lock

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	redsyncredis "github.com/go-redsync/redsync/v4/redis"
)

// These are the bits of the script's reply. The header of script.lua explains them.
const (
	replyHoldsNow = 1 << iota
	replyHeldBefore
	replyOthersWaiting
	replyPublishRefused
)

// splitGrace is the least time that the slowest nodes get to answer when the others disagree.
const splitGrace = 10 * time.Millisecond

// A vote is one request sent to every node, and the count of their answers. With a single
// Redis, the quorum is that one node. A vote is a context, because the context is the only
// thing that redsync passes from its caller to a pool.
type vote struct {
	context.Context
	cancel  context.CancelFunc // set only for a try on a quorum
	started time.Time
	grace   time.Duration
	request
	nodes      int32
	wakeErrors *wakeErrors

	answered      atomic.Int32
	granted       atomic.Int32
	failed        atomic.Int32
	withoutHold   atomic.Int32 // nodes on which the Locker had no hold
	othersWaiting atomic.Bool
}

type voteKey struct{}

func (s *store) newVote(req request) *vote {
	v := &vote{Context: context.Background(), request: req, nodes: int32(len(s.nodes)), wakeErrors: s.wakeErrors}
	if v.nodes > 1 && v.isTry() {
		v.Context, v.cancel = context.WithCancel(v.Context)
		v.started = time.Now()
	}
	return v
}

func (v *vote) isTry() bool { return v.verb == "write" || v.verb == "read" }

func (v *vote) Value(key any) any {
	if _, ok := key.(voteKey); ok {
		return v
	}
	return v.Context.Value(key)
}

func (v *vote) finish() {
	if v.cancel != nil {
		v.cancel()
	}
}

func (v *vote) quorum() int32 { return v.nodes/2 + 1 }

// quorumAnswered reports whether a majority of nodes answered, whatever they said.
func (v *vote) quorumAnswered() bool { return v.answered.Load() >= v.quorum() }

// holdIsGone reports whether so many nodes lack the hold that no majority can have it.
func (v *vote) holdIsGone() bool { return v.withoutHold.Load() > v.nodes-v.quorum() }

// holdError returns the outcome of a vote that released a hold, given its last error.
func (v *vote) holdError(err error) error {
	switch {
	case v.holdIsGone():
		return errLostGone
	case v.quorumAnswered():
		return nil
	default:
		return unavailable(err)
	}
}

// count records a node's reply. It returns true for the one reply that decides the vote: with
// it a majority has answered, or too many nodes have failed.
func (v *vote) count(got reply) (settled bool) {
	if got.err != nil {
		return v.failed.Add(1) == v.nodes-v.quorum()+1
	}
	if got.value&replyHoldsNow != 0 {
		v.granted.Add(1)
	}
	if got.value&replyOthersWaiting != 0 {
		v.othersWaiting.Store(true)
	}
	if got.value&replyPublishRefused != 0 {
		v.wakeErrors.publishRefused(v.key)
	}
	// A release that ran twice finds no hold the second time, which proves no loss.
	if got.value&replyHeldBefore == 0 && !got.repeated {
		v.withoutHold.Add(1)
	}
	if v.answered.Add(1) != v.quorum() {
		return false
	}
	if granted := v.granted.Load(); v.cancel != nil && granted > 0 && granted < v.quorum() {
		// The nodes disagree, and redsync would wait for the rest even if they are frozen.
		// Cancelling and trying again is quicker.
		time.AfterFunc(max(v.grace, 2*time.Since(v.started)), v.cancel)
	}
	return true
}

// Get implements redsync's Pool.
func (n *node) Get(ctx context.Context) (redsyncredis.Conn, error) {
	v, ok := ctx.Value(voteKey{}).(*vote)
	if !ok {
		return nil, errors.New("lock: a pool was used outside a vote")
	}
	return &voteConn{ctx: ctx, node: n, vote: v}, nil
}

// A voteConn is the connection that redsync sees. In place of redsync's own commands, it sends
// the vote's request to script.lua. To lock and extend, redsync calls only the three methods
// below.
type voteConn struct {
	redsyncredis.Conn
	ctx  context.Context
	node *node
	vote *vote
}

func (c *voteConn) SetNX(string, string, time.Duration) (bool, error) {
	bits, err := c.ask()
	return bits&replyHoldsNow != 0, err
}

func (c *voteConn) Eval(*redsyncredis.Script, ...any) (any, error) {
	if c.vote.isTry() {
		// redsync releases after a failed try, which would remove the Locker from the Redis
		// queue. Skip that: the attempt's next command replaces whatever this try got.
		return int64(1), nil
	}
	bits, err := c.ask()
	return bits & replyHeldBefore, err
}

func (c *voteConn) Close() error { return nil }

func (c *voteConn) ask() (int64, error) {
	got := c.node.ask(c.ctx, &c.vote.request)
	c.vote.count(got)
	return got.value, got.err
}
