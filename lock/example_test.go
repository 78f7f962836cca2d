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
