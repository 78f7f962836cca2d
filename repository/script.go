package repository

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"
)

// script is Lua that is run at most once for each call, so it need not be safe to replay.
type script struct {
	source, hash string
}

func newScript(source string) script {
	return script{source: source, hash: redis.NewScript(source).Hash()}
}

// scriptCall is one run of a script, and its outcome.
type scriptCall struct {
	keys []string
	args []any

	reply any
	// err is ErrUnavailable if the script certainly did not run, and
	// ErrOutcomeUnknown if it went unanswered. Otherwise the script itself failed.
	err error
}

// unrepeatable keeps go-redis from sending a command again when its reply is
// lost, which a Cluster client does even with retries off.
type unrepeatable struct{ *redis.Cmd }

func (unrepeatable) NoRetry() bool { return true }

// run sends the calls in one pipeline.
func (r *Redis) run(ctx context.Context, s script, calls ...*scriptCall) {
	if unknown := r.send(ctx, "evalsha", s.hash, calls); len(unknown) > 0 {
		r.send(ctx, "eval", s.source, unknown)
	}
}

// send returns the calls whose node does not know the script.
func (r *Redis) send(ctx context.Context, command, body string, calls []*scriptCall) (unknown []*scriptCall) {
	pipe := r.Client.Pipeline()
	cmds := make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		args := append(make([]any, 0, 3+len(call.keys)+len(call.args)), command, body, len(call.keys))
		for _, key := range call.keys {
			args = append(args, key)
		}
		cmds[i] = redis.NewCmd(ctx, append(args, call.args...)...)
		cmds[i].SetFirstKeyPos(3)
		_ = pipe.Process(ctx, unrepeatable{cmds[i]}) // Only queues it.
	}
	_, pipeErr := pipe.Exec(ctx)
	for i, call := range calls {
		// A pipeline that fails also puts its error on commands that were
		// answered. A list that was cut short is left as a nil slice.
		call.reply, call.err = cmds[i].Val(), nil
		if list, isList := call.reply.([]any); call.reply != nil && (!isList || list != nil) {
			continue
		}
		err := cmds[i].Err()
		if err == nil {
			err = pipeErr
		}
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			unknown = append(unknown, call)
		}
		call.err = classifyRedis(err)
	}
	return unknown
}

func classifyRedis(err error) error {
	var network *net.OpError
	if (errors.As(err, &network) && network.Op == "dial") ||
		errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, redis.ErrClosed) {
		return unavailable(err)
	}
	var server redis.Error
	if !errors.As(err, &server) {
		return fmt.Errorf("%w: Redis: %w", ErrOutcomeUnknown, err)
	}
	// These all refuse a script before it writes anything.
	for _, prefix := range []string{
		"OOM", "READONLY", "LOADING", "BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN", "CLUSTERDOWN",
		"TRYAGAIN", "MOVED", "ASK", "NOAUTH", "WRONGPASS", "NOPERM", "NOSCRIPT", "max number of clients",
	} {
		if redis.HasErrorPrefix(err, prefix) {
			return unavailable(err)
		}
	}
	return fmt.Errorf("script in Redis: %w", err)
}

// unavailable is for a Redis error after which the caller has applied nothing.
func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	// The cause is kept as text alone, so that this is not also ErrOutcomeUnknown.
	return fmt.Errorf("%w: Redis: %s", ErrUnavailable, err.Error())
}
