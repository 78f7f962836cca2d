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
	// stallGrace follows a timeout. If it was this process that stood still, the answer
	// is there already and only needs the time to be read.
	stallGrace = 100 * time.Millisecond
	// replicaTimeout is how long WAIT waits. It leaves half of a try for the round trip.
	replicaTimeout = tryTimeout / 2
)

var errSilent = errors.New("no answer in time")

// A node is one Redis deployment. Commands run on goroutines of its own, since go-redis
// ignores a context's deadline unless the client was set up to heed it.
type node struct {
	client  redis.UniversalClient
	cluster *redis.ClusterClient // nil unless client is one
	lane    lane
	lanes   sync.Map // on a Cluster, a *lane for each master's address
}

func newNode(client redis.UniversalClient) *node {
	n := &node{client: client, lane: lane{client: client}}
	n.cluster, _ = client.(*redis.ClusterClient)
	return n
}

// run calls the script for key, and waits for its reply while ctx lasts. The call is sent
// even if ctx is cancelled first, so that a quorum's slowest node is not left out.
func (n *node) run(ctx context.Context, key string, args []any, replicas int) (reply, error) {
	c := &call{args: args, done: make(chan struct{})}
	c.deadline, _ = ctx.Deadline()
	switch {
	case replicas > 0:
		go func() { c.finish(n.runReplicated(key, c, replicas)) }()
	case n.cluster != nil:
		go n.route(key, c)
	default:
		n.lane.add(c)
	}

	select {
	case <-c.done:
		return c.reply, c.err
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		select {
		case <-c.done:
			return c.reply, c.err
		case <-time.After(stallGrace):
		}
	}
	return reply{}, errSilent
}

// route gives each master of a Cluster its own lane, so that one which is frozen delays
// only its own keys. The lane still sends through the Cluster client, which follows slots.
func (n *node) route(key string, c *call) {
	ctx, cancel := context.WithDeadline(context.Background(), c.deadline)
	defer cancel()
	master, err := n.cluster.MasterForKey(ctx, key)
	if err != nil {
		c.finish(0, err)
		return
	}
	found, _ := n.lanes.LoadOrStore(master.Options().Addr, &lane{client: n.client})
	found.(*lane).add(c)
}

// runReplicated sends a call and WAIT in a pipeline of their own: WAIT speaks only for
// the connection that wrote, and holds up whatever follows it there.
func (n *node) runReplicated(key string, c *call, replicas int) (int64, error) {
	ctx, cancel := context.WithDeadline(context.Background(), c.deadline)
	defer cancel()
	client := n.client
	if n.cluster != nil {
		master, err := n.cluster.MasterForKey(ctx, key)
		if err != nil {
			return 0, err
		}
		client = master
	}
	script := c.byHash(ctx)
	wait := redis.NewIntCmd(ctx, "wait", replicas, replicaTimeout.Milliseconds())
	send(ctx, client, script, wait)
	if lacksScript(script) {
		script = c.bySource(ctx)
		send(ctx, client, script, wait)
	}
	if err := errors.Join(script.Err(), wait.Err()); err != nil {
		if n.cluster != nil {
			n.cluster.ReloadState(ctx) // the slot may have moved
		}
		return 0, err
	}
	if script.Val() != 0 && wait.Val() < int64(replicas) {
		return 0, fmt.Errorf("%d of %d replicas confirmed within %v", wait.Val(), replicas, replicaTimeout)
	}
	return script.Val(), nil
}

// send runs the commands in one round trip, and leaves each its own result.
func send(ctx context.Context, client redis.UniversalClient, cmds ...redis.Cmder) {
	if len(cmds) == 1 {
		_ = client.Process(ctx, cmds[0])
		return
	}
	pipe := client.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...)
	_, _ = pipe.Exec(ctx)
}
