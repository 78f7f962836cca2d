package lock

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// pingInterval is the pause between checks of a subscription's connection, and before a
	// refused subscription is repeated.
	pingInterval   = 3 * time.Second
	reconnectPause = 100 * time.Millisecond
)

// A subscriber receives the messages that tell a Locker that a lock was handed to it. It
// subscribes on each node when the Locker first has to wait.
type subscriber struct {
	locker     *Locker
	channel    string // without the prefix
	wakeErrors *wakeErrors
	once       sync.Once
	stop       context.CancelFunc
	running    sync.WaitGroup
}

func newSubscriber(lr *Locker, name string, wakeErrors *wakeErrors) *subscriber {
	return &subscriber{locker: lr, channel: wakeChannelPrefix + name, wakeErrors: wakeErrors, stop: func() {}}
}

func (s *subscriber) start() {
	s.once.Do(func() {
		var ctx context.Context
		ctx, s.stop = context.WithCancel(context.Background())
		for _, n := range s.locker.store.nodes {
			s.running.Go(func() { s.listen(ctx, n.client, s.locker.store.prefix+s.channel) })
		}
	})
}

func (s *subscriber) close() {
	s.once.Do(func() {}) // it can no longer start
	s.stop()
	s.running.Wait()
}

// listen keeps a subscription to channel until ctx ends, and repeats one that Redis refuses.
func (s *subscriber) listen(ctx context.Context, client redis.UniversalClient, channel string) {
	for ctx.Err() == nil {
		err := s.receive(ctx, client.Subscribe(ctx, channel))
		if err == nil {
			return
		}
		s.wakeErrors.subscribeRefused(channel, err)
		sleep(ctx, pingInterval)
	}
}

// receive reads from sub until ctx ends or Redis refuses the subscription, and closes it.
// It does not use go-redis's Channel, which discards errors.
func (s *subscriber) receive(ctx context.Context, sub *redis.PubSub) (refusal error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.running.Go(func() {
		for sleep(ctx, pingInterval) {
			_ = sub.Ping(ctx) // If it fails, go-redis reconnects.
		}
	})
	context.AfterFunc(ctx, func() { _ = sub.Close() }) // Nothing else interrupts Receive.

	for subscribed := false; ctx.Err() == nil; {
		event, err := sub.Receive(ctx)
		switch event := event.(type) {
		case *redis.Message:
			s.deliver(event.Payload)
		case *redis.Subscription:
			subscribed = true
			s.wakeAll() // A message published before this moment was lost.
		}
		_, fromRedis := errors.AsType[redis.Error](err)
		switch {
		case fromRedis && !subscribed: // Once subscribed, only a PING can be refused.
			return err
		case !fromRedis && err != nil:
			subscribed = false // go-redis reconnects and subscribes again by itself.
			sleep(ctx, reconnectPause)
		}
	}
	return nil
}

// wakeAll makes every attempt ask Redis again.
func (s *subscriber) wakeAll() {
	s.locker.eachQueue(func(q *localQueue) {
		if q.attempt != nil {
			q.attempt.wake()
		}
	})
}

// deliver wakes the attempt that a message is for. The payload is "<try number> <key>".
func (s *subscriber) deliver(payload string) {
	digits, key, _ := strings.Cut(payload, " ")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return
	}
	shard := s.locker.shardOf(key)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	if q := shard.queues[key]; q != nil && q.attempt != nil && number >= q.attempt.first {
		q.attempt.grantedTry = number
		q.attempt.wake()
	}
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
