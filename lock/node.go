package lock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// stallGrace is an extra wait after a timeout. If this process was paused, the answer has
	// arrived already and only needs time to be read.
	stallGrace = 100 * time.Millisecond
	// replicaTimeout is how long WAIT waits. It leaves half of a try for the round trip.
	replicaTimeout = tryTimeout / 2
)

var errNoAnswer = errors.New("no answer in time")

// A node is one Redis deployment: a server, a Sentinel group or a Cluster. Its commands run on
// separate goroutines, so that callers can time out: go-redis ignores a context's deadline
// unless the client has ContextTimeoutEnabled.
type node struct {
	lockerID        string
	client          redis.UniversalClient
	cluster         *redis.ClusterClient // nil unless client is one
	stalledAfter    time.Duration
	pipeline        pipeline
	masterPipelines sync.Map // on a Cluster, a *pipeline for each master's address
}

func newNode(lockerID string, client redis.UniversalClient) *node {
	n := &node{lockerID: lockerID, client: client, stalledAfter: stalledAfter}
	n.cluster, _ = client.(*redis.ClusterClient)
	n.pipeline.node = n
	_, oneServer := client.(*redis.Client)
	n.pipeline.merge.Store(oneServer)
	return n
}

// submit sends a call without waiting for it.
func (n *node) submit(c call) {
	if n.cluster == nil && c.replicas == 0 {
		n.pipeline.add(c)
	} else {
		go n.route(c)
	}
}

// ask waits for the reply to a request while ctx lasts. The request is sent even if ctx
// is cancelled first, so that a quorum's slowest node is not left out.
func (n *node) ask(ctx context.Context, r *request) reply {
	answered := make(chan reply, 1)
	deadline, _ := ctx.Deadline()
	n.submit(call{request: r, deadline: deadline, answer: func(got reply) { answered <- got }})
	select {
	case got := <-answered:
		return got
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		select {
		case got := <-answered:
			return got
		case <-time.After(stallGrace):
		}
	}
	return reply{err: errNoAnswer}
}

// route sends a call that needs replicas or goes to a Cluster. Each master has its own
// pipeline, so a frozen master delays only its own keys. The pipeline still sends through the
// Cluster client, which follows slots that move.
func (n *node) route(c call) {
	ctx, cancel := context.WithDeadline(context.Background(), c.deadline)
	defer cancel()
	if n.cluster == nil {
		n.sendReplicated(ctx, n.client, c)
		return
	}
	master, err := n.cluster.MasterForKey(ctx, c.key)
	switch {
	case err != nil:
		c.answer(reply{err: err})
	case c.replicas > 0:
		n.sendReplicated(ctx, master, c)
	default:
		found, _ := n.masterPipelines.LoadOrStore(master.Options().Addr, &pipeline{node: n})
		found.(*pipeline).add(c)
	}
}

// sendReplicated sends a call and WAIT in a round trip of their own, because WAIT covers only
// the writes of its connection, and blocks whatever follows it there.
func (n *node) sendReplicated(ctx context.Context, master redis.UniversalClient, c call) {
	run := newScriptRun(ctx, n.lockerID, []call{c})
	wait := redis.NewIntCmd(ctx, "wait", c.replicas, replicaTimeout.Milliseconds())
	send(ctx, master, run.cmd, wait)
	if run.failedWith("NOSCRIPT") {
		send(ctx, master, run.withSource(ctx), wait)
	}
	switch confirmed, err := wait.Result(); {
	case run.cmd.Err() != nil:
		if n.cluster != nil {
			n.cluster.ReloadState(ctx) // the slot may have moved
		}
	case err != nil:
		run.cmd.SetErr(err)
	case confirmed < int64(c.replicas):
		run.cmd.SetErr(fmt.Errorf("%d of %d replicas confirmed within %v", confirmed, c.replicas, replicaTimeout))
	}
	run.answer()
}

// send runs the commands in one round trip, and leaves each its own result.
func send(ctx context.Context, client redis.UniversalClient, cmds ...redis.Cmder) {
	if len(cmds) == 0 {
		return
	}
	if len(cmds) == 1 {
		_ = client.Process(ctx, cmds[0])
		return
	}
	pipe := client.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...)
	_, _ = pipe.Exec(ctx)
}
