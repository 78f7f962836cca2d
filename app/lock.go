package app

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/redisstore/redisx"
	"github.com/likelock/likelock/service/model"
)

// TargetLock names one target's lock in Redis, to a command.
type TargetLock struct {
	Target      string `arg:"" help:"A kind, a colon and an id, such as board:15."`
	RedisURL    string `name:"redis-url" required:"" placeholder:"URL" help:"The servers' Redis."`
	RedisPrefix string `default:"likelock" help:"The servers' --redis-prefix."`
	// DatabaseURL is not used. The flag exists so that a command accepts the same flags as the servers.
	DatabaseURL string `name:"database-url" hidden:""`
}

// Show prints who holds the lock, and how many wait.
func (t TargetLock) Show(ctx context.Context, out io.Writer) error {
	return t.report(ctx, out, (*lock.Locker).Inspect, "is held by")
}

// Release takes the lock from its holders, and prints who they were.
func (t TargetLock) Release(ctx context.Context, out io.Writer) error {
	return t.report(ctx, out, (*lock.Locker).ForceRelease, "was taken from")
}

func (t TargetLock) report(
	ctx context.Context, out io.Writer, ask func(*lock.Locker, context.Context, string) (lock.Status, error), verb string,
) error {
	target, err := model.ParseTarget(t.Target)
	if err == nil {
		err = checkRedisPrefix(t.RedisPrefix)
	}
	if err != nil {
		return UsageError{err}
	}
	redis, err := redisx.Open(t.RedisURL, t.RedisPrefix)
	if err != nil {
		return err
	}
	defer redis.Close()
	prefix, name := redis.Keys.LockPrefix(), redis.Keys.Lock(target)
	locker := lock.New(redis.UniversalClient, lock.WithPrefix(prefix))
	defer locker.Close()
	status, err := ask(locker, ctx, name)
	if err != nil {
		return err
	}

	// The whole key is printed, because under a wrong prefix every lock looks free.
	var text strings.Builder
	if len(status.Holders) == 0 {
		fmt.Fprintf(&text, "%s is free\n", prefix+name)
	}
	for _, holder := range status.Holders {
		lease := fmt.Sprintf("%v of its lease left", holder.Lease)
		if holder.Lease < 0 {
			lease = "no expiry"
		}
		fmt.Fprintf(&text, "%s %s %.200q, with %s\n", prefix+name, verb, holder.ID, lease)
	}
	_, err = fmt.Fprintf(out, "%sprocesses waiting: %d\n", &text, status.Waiting)
	return err
}
