package redisx

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/service/model"
)

const (
	// silentAfter is how long a failed command must have waited for its node to
	// count as silent. A shorter wait says only that the caller had little time left.
	silentAfter = 400 * time.Millisecond
	// pingPause is the pause between two checks of a node that is down.
	pingPause = 100 * time.Millisecond
)

// ErrNodeDown marks an ErrUnavailable that concerns one node of a Cluster. Keys on the others can still be used.
var ErrNodeDown = errors.New("a node of the Redis Cluster is down")

func nodeDown(cause string) error {
	return fmt.Errorf("%w: %w: %s", model.ErrUnavailable, ErrNodeDown, cause)
}

// cluster is a Cluster client with a circuit breaker for each node. A pipeline
// waits for all its nodes, so without one a frozen master would hold up every
// batch that has a key on it.
type cluster struct {
	client *redis.ClusterClient

	// mu keeps a watch from starting while close waits for the others.
	mu       sync.Mutex
	ctx      context.Context
	stop     context.CancelFunc
	watching sync.WaitGroup
}

func newCluster(client *redis.ClusterClient) *cluster {
	c := &cluster{client: client}
	c.ctx, c.stop = context.WithCancel(context.Background())
	client.OnNewNode(func(node *redis.Client) { node.AddHook(&nodeBreaker{cluster: c, node: node}) })
	return c
}

// close closes the client, which also ends the pings in flight.
func (c *cluster) close() error {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	defer c.watching.Wait()
	return c.client.Close()
}

// master gives the address of key's master. It fails with ErrNodeDown if the
// Cluster has declared that one failed, and has the layout read again to learn of its return.
func (c *cluster) master(ctx context.Context, key string) (string, error) {
	node, err := c.client.MasterForKey(ctx, key)
	if errors.Is(err, redis.ErrClusterTopologyUnhealthy) {
		c.client.ReloadState(ctx)
		return "", Unavailable(err)
	} else if err != nil {
		return "", err
	}
	return node.Options().Addr, nil
}

// routable fails the calls that have no working master, and returns the others.
// go-redis would fail a whole pipeline for one such call.
func (c *cluster) routable(ctx context.Context, calls []*Call) []*Call {
	return slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool {
		_, err := c.master(ctx, call.Keys[0])
		call.Reply, call.Err = nil, Unavailable(err)
		return err != nil
	})
}

// nodeBreaker is a go-redis hook that sees all of one node's commands, the
// lock's included. While the node is down it refuses them unsent. go-redis
// does not retry what a hook refuses.
type nodeBreaker struct {
	cluster *cluster
	node    *redis.Client
	fault   atomic.Pointer[error]
}

// isPing is a context key. It lets the breaker's own ping, and the handshake of its connection, through.
type isPing struct{}

func (b *nodeBreaker) DialHook(next redis.DialHook) redis.DialHook { return next }

func (b *nodeBreaker) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		return b.guard(ctx, func() error { return next(ctx, cmd) })
	}
}

func (b *nodeBreaker) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return b.guard(ctx, func() error {
			// go-redis leaves the error of an earlier try, such as MOVED, on a command that
			// it sends again. If this try went unanswered, that would pass for "not applied".
			for _, cmd := range cmds {
				cmd.SetErr(nil)
			}
			return next(ctx, cmds)
		})
	}
}

func (b *nodeBreaker) guard(ctx context.Context, send func() error) error {
	if fault := b.fault.Load(); fault != nil && ctx.Value(isPing{}) == nil {
		return *fault
	}
	start := time.Now()
	err := send()
	if err == nil || answered(err) || errors.Is(err, ErrNodeDown) {
		return err
	}
	network, _ := errors.AsType[*net.OpError](err)
	refused := network != nil && network.Op == "dial" && ctx.Err() == nil
	if refused || time.Since(start) >= silentAfter {
		b.trip(err)
	}
	return err
}

// answered says whether err is a reply from Redis.
func answered(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}

func (b *nodeBreaker) trip(cause error) {
	fault := nodeDown(b.node.Options().Addr + ": " + cause.Error())
	if !b.fault.CompareAndSwap(nil, &fault) {
		return
	}
	b.cluster.mu.Lock()
	defer b.cluster.mu.Unlock()
	if b.cluster.ctx.Err() == nil {
		b.cluster.watching.Go(b.watch)
	}
}

// watch closes the breaker when the node answers. go-redis closes the client of
// a node that has left the Cluster, which ends the watch too.
func (b *nodeBreaker) watch() {
	ctx := context.WithValue(b.cluster.ctx, isPing{}, true)
	for {
		if err := b.node.Ping(ctx).Err(); err == nil || answered(err) || errors.Is(err, redis.ErrClosed) {
			b.fault.Store(nil)
			return
		}
		// A silent master sends no MOVED, so nothing else would soon reveal that its replica has taken over.
		b.cluster.client.ReloadState(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pingPause):
		}
	}
}
