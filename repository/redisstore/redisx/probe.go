package redisx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// ErrSomeMasters is the result of a Probe that some masters of a Cluster passed, and others failed.
var ErrSomeMasters = errors.New("some masters take no writes")

// Probe checks that Redis takes writes. One that is full, or has become a
// replica, still answers PING.
func (r *Client) Probe(ctx context.Context) error {
	some, err := r.onEachMaster(ctx, func(key string) error { return r.Set(ctx, key, 1, time.Second).Err() })
	switch {
	case err == nil:
		return nil
	case some:
		return fmt.Errorf("%w: %w", ErrSomeMasters, err)
	default:
		return fmt.Errorf("cannot use Redis at %s: %w", r.Addr, err)
	}
}

// onEachMaster calls fn, all at once, with a key of no value on each master that
// holds a shard or the searches. It says whether any call succeeded.
func (r *Client) onEachMaster(ctx context.Context, fn func(key string) error) (some bool, err error) {
	if r.cluster == nil {
		err := fn(r.Keys.probe())
		return err == nil, err
	}
	var (
		addrs, keys []string
		failed      error
	)
	for _, key := range r.Keys.clusterProbes() {
		switch addr, err := r.cluster.master(ctx, key); {
		case errors.Is(err, ErrNodeDown):
			failed = err
		case err != nil:
			return false, err
		case !slices.Contains(addrs, addr):
			addrs, keys = append(addrs, addr), append(keys, key)
		}
	}
	errs := make([]error, len(keys))
	var calls sync.WaitGroup
	for i, key := range keys {
		calls.Go(func() {
			if err := fn(key); err != nil {
				errs[i] = fmt.Errorf("master %s: %w", addrs[i], err)
			}
		})
	}
	calls.Wait()
	return slices.Contains(errs, nil), errors.Join(errors.Join(errs...), failed)
}

// Misconfigured says whether a failed Probe points to a wrong URL, which no waiting will mend.
func Misconfigured(err error) bool {
	return redis.IsAuthError(err) || redis.IsPermissionError(err) ||
		(redis.HasErrorPrefix(err, "MOVED") || redis.HasErrorPrefix(err, "DB index") ||
			redis.HasErrorPrefix(err, "This instance has cluster support disabled") ||
			redis.HasErrorPrefix(err, "unknown command"))
}

// EvictionPolicy is Redis's maxmemory-policy, or empty if it does not say.
func (r *Client) EvictionPolicy(ctx context.Context) string {
	info := redis.NewInfoCmd(ctx, "info", "memory")
	_ = r.Process(ctx, info) // An error leaves the item empty.
	return info.Item("Memory", "maxmemory_policy")
}
