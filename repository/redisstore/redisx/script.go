package redisx

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/service/model"
)

// Script is Lua that is run at most once for each call, so it need not be safe to replay.
type Script struct {
	source, hash string
	isTimely     bool
}

// NewScript prepares source for Run.
func NewScript(source string) Script {
	return Script{source: source, hash: redis.NewScript(source).Hash()}
}

// Call is one run of a script, and its outcome.
type Call struct {
	// Keys may not be empty on a Cluster, where the first chooses the node.
	Keys []string
	Args []any

	Reply any
	// Err is ErrUnavailable if the script certainly did not run, and
	// ErrOutcomeUnknown if it went unanswered. Otherwise the script itself failed.
	Err error
}

// unrepeatable keeps go-redis from sending a command again when its reply is
// lost, which a Cluster client does even with retries off.
type unrepeatable struct{ *redis.Cmd }

func (unrepeatable) NoRetry() bool { return true }

// errCrowded is an overload of this server, and says nothing of Redis.
var errCrowded = fmt.Errorf("%w: %w", model.ErrUnavailable, model.Overloadedf("this server's calls to Redis have queued for %s", redisLimit))

// Run sends the calls in one pipeline.
func (r *Client) Run(ctx context.Context, s Script, calls ...*Call) {
	if s.isTimely {
		r.runTimely(ctx, s, calls)
	} else {
		r.run(ctx, s, calls)
	}
}

func (r *Client) run(ctx context.Context, s Script, calls []*Call) {
	if r.cluster != nil {
		calls = r.cluster.routable(ctx, calls)
	}
	if len(calls) == 0 {
		return
	}
	if err := r.takeSlot(ctx); err != nil {
		for _, call := range calls {
			call.Reply, call.Err = nil, err
		}
		return
	}
	defer func() { <-r.slots }()
	if unknown := r.send(ctx, "evalsha", s.hash, calls); len(unknown) > 0 {
		r.send(ctx, "eval", s.source, unknown)
	}
}

func (r *Client) takeSlot(ctx context.Context) error {
	select {
	case r.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return Unavailable(ctx.Err())
	case <-time.After(redisLimit):
		return errCrowded
	}
}

// send returns the calls whose node does not know the script.
func (r *Client) send(ctx context.Context, command, body string, calls []*Call) (unknown []*Call) {
	pipe := r.Pipeline()
	cmds := make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		args := append(make([]any, 0, 3+len(call.Keys)+len(call.Args)), command, body, len(call.Keys))
		for _, key := range call.Keys {
			args = append(args, key)
		}
		cmds[i] = redis.NewCmd(ctx, append(args, call.Args...)...)
		cmds[i].SetFirstKeyPos(3)
		_ = pipe.Process(ctx, unrepeatable{cmds[i]}) // Only queues it.
	}
	_, pipeErr := pipe.Exec(ctx)
	for i, call := range calls {
		// A pipeline that fails also puts its error on commands that were
		// answered. A list that was cut short is left as a nil slice.
		call.Reply, call.Err = cmds[i].Val(), nil
		if list, isList := call.Reply.([]any); call.Reply != nil && (!isList || list != nil) {
			continue
		}
		err := cmds[i].Err()
		if err == nil {
			err = pipeErr
		}
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			unknown = append(unknown, call)
		}
		call.Err = classifyRedis(err)
	}
	return unknown
}

func classifyRedis(err error) error {
	var network *net.OpError
	if (errors.As(err, &network) && network.Op == "dial") ||
		errors.Is(err, ErrNodeDown) || errors.Is(err, redis.ErrClusterTopologyUnhealthy) ||
		errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrClosed) {
		return Unavailable(err)
	}
	var server redis.Error
	if !errors.As(err, &server) {
		return fmt.Errorf("%w: Redis: %w", model.ErrOutcomeUnknown, err)
	}
	// These all refuse a script before it writes anything.
	for _, prefix := range []string{
		"OOM", "READONLY", "LOADING", "BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN", "CLUSTERDOWN",
		"TRYAGAIN", "MOVED", "ASK", "NOAUTH", "WRONGPASS", "NOPERM", "NOSCRIPT", "max number of clients",
	} {
		if redis.HasErrorPrefix(err, prefix) {
			return Unavailable(err)
		}
	}
	return fmt.Errorf("script in Redis: %w", err)
}

// Unavailable turns an error of a command that changes no count into ErrUnavailable.
func Unavailable(err error) error {
	if err == nil || errors.Is(err, model.ErrUnavailable) {
		return err
	}
	if errors.Is(err, redis.ErrClusterTopologyUnhealthy) {
		return nodeDown(err.Error())
	}
	// The cause is kept as text alone, so that this is not also ErrOutcomeUnknown.
	return fmt.Errorf("%w: Redis: %s", model.ErrUnavailable, err.Error())
}
