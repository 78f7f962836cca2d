package lock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/likelock/likelock/lock"
)

func Example() {
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer client.Close()
	locker := lock.New(client)
	defer locker.Close()

	err := locker.Do(context.Background(), "order:42", func(ctx context.Context) error {
		// ctx ends if the lock is lost. It also carries the lock, so this does not wait.
		return locker.Do(ctx, "order:42", func(context.Context) error {
			fmt.Println("shipping order 42")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// shipping order 42
	// <nil>
}

// connect returns a Locker as in the package's example, and the function that closes it.
func connect() (*lock.Locker, func()) {
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	locker := lock.New(client)
	return locker, func() {
		locker.Close()
		_ = client.Close()
	}
}

func ExampleWithWait() {
	locker, disconnect := connect()
	defer disconnect()
	ctx := context.Background()

	held, err := locker.Acquire(ctx, "nightly-report")
	if err != nil {
		log.Panic(err)
	}
	if _, err := locker.Acquire(ctx, "nightly-report", lock.WithWait(0)); errors.Is(err, lock.ErrTimeout) {
		fmt.Println("already running")
	}
	fmt.Println(held.Release())
	// Output:
	// already running
	// <nil>
}

func ExampleWithMaxHold() {
	locker, disconnect := connect()
	defer disconnect()

	err := locker.Do(context.Background(), "slow-job", func(ctx context.Context) error {
		<-ctx.Done() // work that would go on for ever
		return nil
	}, lock.WithMaxHold(300*time.Millisecond))
	fmt.Println("lost:", errors.Is(err, lock.ErrLost))
	// Output: lost: true
}

func ExampleWithRead() {
	locker, disconnect := connect()
	defer disconnect()
	ctx := context.Background()

	for range 2 {
		reader, err := locker.Acquire(ctx, "catalogue", lock.WithRead())
		if err != nil {
			log.Panic(err)
		}
		defer func() { fmt.Println("reader released:", reader.Release()) }()
	}
	_, err := locker.Acquire(ctx, "catalogue", lock.WithWait(0))
	fmt.Println("writer:", err)
	// Output:
	// writer: lock: timed out waiting for the lock
	// reader released: <nil>
	// reader released: <nil>
}

func ExampleLocker_AcquireAll() {
	locker, disconnect := connect()
	defer disconnect()

	held, err := locker.AcquireAll(context.Background(), []string{"account:bob", "account:alice"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("moving money")
	fmt.Println(held.Release())
	// Output:
	// moving money
	// <nil>
}

func ExampleLock_NextToken() {
	locker, disconnect := connect()
	defer disconnect()

	// In SQL: UPDATE files SET body = $1, token = $2 WHERE id = $3 AND token <= $2
	var highest int64
	write := func(token int64) (accepted bool) {
		highest = max(highest, token)
		return token == highest
	}

	var tokens []int64
	for range 2 {
		held, err := locker.Acquire(context.Background(), "file:7")
		if err != nil {
			log.Panic(err)
		}
		token, err := held.NextToken()
		if err := errors.Join(err, held.Release()); err != nil {
			log.Panic(err)
		}
		tokens = append(tokens, token)
	}
	fmt.Println("the second holder's write:", write(tokens[1]))
	fmt.Println("the first holder's, arriving late:", write(tokens[0]))
	// Output:
	// the second holder's write: true
	// the first holder's, arriving late: false
}

func ExampleLocker_TryAcquire() {
	locker, disconnect := connect()
	defer disconnect()

	for range 2 {
		held, ok, err := locker.TryAcquire(context.Background(), "reindex")
		if err != nil {
			log.Panic(err)
		}
		if !ok {
			fmt.Println("already running")
			continue
		}
		defer func() { fmt.Println("released:", held.Release()) }()
	}
	// Output:
	// already running
	// released: <nil>
}

func ExampleWithWait_forever() {
	locker, disconnect := connect()
	defer disconnect()
	held, err := locker.Acquire(context.Background(), "migration")
	if err != nil {
		log.Panic(err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	_, err = locker.Acquire(ctx, "migration", lock.WithWait(lock.Forever))
	fmt.Println(err)
	fmt.Println(held.Release())
	// Output:
	// context deadline exceeded
	// <nil>
}

func ExampleWithDetachedHold() {
	locker, disconnect := connect()
	defer disconnect()

	// The timeout is for the wait alone.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	held, err := locker.Acquire(ctx, "export", lock.WithDetachedHold(), lock.WithWait(lock.Forever))
	cancel()
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("may go on:", held.Context().Err() == nil)
	fmt.Println(held.Release())
	// Output:
	// may go on: true
	// <nil>
}

func ExampleWithoutLocks() {
	locker, disconnect := connect()
	defer disconnect()

	audited := make(chan error, 1)
	err := locker.Do(context.Background(), "order:43", func(ctx context.Context) error {
		// With ctx itself, this goroutine would re-enter, and run beside the shipping.
		go func() {
			audited <- locker.Do(lock.WithoutLocks(ctx), "order:43", func(context.Context) error {
				fmt.Println("auditing")
				return nil
			})
		}()
		time.Sleep(10 * time.Millisecond)
		fmt.Println("shipping")
		return nil
	})
	fmt.Println(errors.Join(err, <-audited))
	// Output:
	// shipping
	// auditing
	// <nil>
}

func ExampleWithPrefix() {
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer client.Close()
	locker := lock.New(client, lock.WithPrefix("shop:"))
	defer locker.Close()

	err := locker.Do(context.Background(), "order:42", func(ctx context.Context) error {
		keys, err := client.Keys(ctx, "shop:*").Result()
		fmt.Println(keys)
		return err
	})
	fmt.Println(err)
	// Output:
	// [shop:order:42]
	// <nil>
}

func ExampleWithPermits() {
	locker, disconnect := connect()
	defer disconnect()

	for range 3 {
		held, ok, err := locker.TryAcquire(context.Background(), "encoders", lock.WithPermits(2))
		if err != nil {
			log.Panic(err)
		}
		fmt.Println("got a permit:", ok)
		if ok {
			defer func() { fmt.Println("released:", held.Release()) }()
		}
	}
	// Output:
	// got a permit: true
	// got a permit: true
	// got a permit: false
	// released: <nil>
	// released: <nil>
}

func ExampleLocker_Lead() {
	locker, disconnect := connect()
	defer disconnect()
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()

	// Every process calls this. The function runs again whenever this one becomes the leader.
	err := locker.Lead(ctx, "scheduler", func(ctx context.Context) error {
		fmt.Println("leading")
		shutDown() // as SIGTERM would
		<-ctx.Done()
		fmt.Println("stepping down")
		return nil
	})
	fmt.Println(err)
	// Output:
	// leading
	// stepping down
	// <nil>
}

func ExampleLocker_Inspect() {
	locker, disconnect := connect()
	defer disconnect()

	err := locker.Do(context.Background(), "invoice:9", func(ctx context.Context) error {
		status, err := locker.Inspect(ctx, "invoice:9")
		for _, holder := range status.Holders {
			// holder.ID begins with the host's name and the process id.
			fmt.Println("held for up to", holder.Lease.Round(time.Hour), "with", status.Waiting, "waiting")
		}
		return err
	}, lock.WithLease(time.Hour))
	fmt.Println(err)
	// Output:
	// held for up to 1h0m0s with 0 waiting
	// <nil>
}

func ExampleLocker_ForceRelease() {
	locker, disconnect := connect()
	defer disconnect()
	stuck, err := locker.Acquire(context.Background(), "stuck-job")
	if err != nil {
		log.Panic(err)
	}

	before, err := locker.ForceRelease(context.Background(), "stuck-job")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("holders removed:", len(before.Holders))
	<-stuck.Context().Done()
	fmt.Println("the holder has lost it:", errors.Is(stuck.Release(), lock.ErrLost))
	// Output:
	// holders removed: 1
	// the holder has lost it: true
}
