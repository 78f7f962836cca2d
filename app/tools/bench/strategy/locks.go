package strategy

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

// Every strategy that has these settings gets the default mode's wait and lease.
const (
	wait  = 5 * time.Second
	lease = 3 * time.Second
	// maxSpinPause makes a spinner try every 50 ms on average. Much more often,
	// and a few hundred of them starve the holder of CPU.
	maxSpinPause = 100 * time.Millisecond
)

// locker takes a board's lock.
type locker func(ctx context.Context, board string) (unlock func(), err error)

// around runs like under the lock.
func (lock locker) around(like likeFunc) likeFunc {
	return func(ctx context.Context, board, member string) (reply, error) {
		unlock, err := lock(ctx, board)
		if err != nil {
			return reply{}, err
		}
		defer unlock()
		return like(ctx, board, member)
	}
}

func lockName(board string) string { return "likebench:lock:{board:" + board + "}" }

// mutexes locks within this process only.
func mutexes() locker {
	var byBoard sync.Map
	return func(_ context.Context, board string) (func(), error) {
		entry, _ := byBoard.LoadOrStore(board, new(sync.Mutex))
		mutex, _ := entry.(*sync.Mutex)
		mutex.Lock()
		return mutex.Unlock, nil
	}
}

// releaseScript deletes the lock KEYS[1] if it still holds the token ARGV[1],
// and returns how many keys it deleted.
const releaseScript = `if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`

// setNX is the lock of the Redis manual. It retries a busy lock until limit
// has passed, so with a limit of zero it tries once.
func setNX(client *redis.Client, limit time.Duration) locker {
	release := redis.NewScript(releaseScript)
	return func(ctx context.Context, board string) (func(), error) {
		key, token, deadline := lockName(board), cryptorand.Text(), time.Now().Add(limit)
		for {
			taken, err := client.SetNX(ctx, key, token, lease).Result()
			switch {
			case err != nil:
				return nil, err
			case taken:
				return func() { release.Run(ctx, client, []string{key}, token) }, nil
			case !time.Now().Before(deadline):
				return nil, errBusy
			}
			time.Sleep(rand.N(maxSpinPause))
		}
	}
}

// stockRedsync leaves every option at its default.
func stockRedsync(client *redis.Client) locker {
	mutexes := redsync.New(goredis.NewPool(client))
	return func(ctx context.Context, board string) (func(), error) {
		mutex := mutexes.NewMutex(lockName(board))
		if err := mutex.LockContext(ctx); err != nil {
			return nil, errors.Join(errBusy, err)
		}
		// A lock that cannot be released ends with its lease.
		return func() { _, _ = mutex.UnlockContext(ctx) }, nil
	}
}
