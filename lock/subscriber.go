package lock

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A subscriber receives the messages that tell a Locker that a lock was handed to it. It
// subscribes on each node when the Locker first has to wait.
type subscriber struct {
	locker  *Locker
	channel string
	once    sync.Once
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newSubscriber(lr *Locker, name string) *subscriber {
	return &subscriber{locker: lr, channel: wakeChannelPrefix + name, stop: func() {}}
}

func (s *subscriber) start() {
	s.once.Do(func() {
		var ctx context.Context
		ctx, s.stop = context.WithCancel(context.Background())
		for _, n := range s.locker.store.nodes {
			s.running.Go(func() { s.listen(ctx, n.client) })
		}
	})
}

func (s *subscriber) close() {
	s.once.Do(func() {}) // it can no longer start
	s.stop()
	s.running.Wait()
}

func (s *subscriber) listen(ctx context.Context, client redis.UniversalClient) {
	sub := client.Subscribe(ctx, s.channel)
	context.AfterFunc(ctx, func() { _ = sub.Close() })
	// go-redis reconnects and subscribes again by itself, until sub is closed.
	for event := range sub.ChannelWithSubscriptions(redis.WithChannelSendTimeout(time.Second)) {
		switch event := event.(type) {
		case *redis.Message:
			s.deliver(event.Payload)
		case *redis.Subscription:
			// A message published before this moment was lost, so every attempt asks Redis
			// again.
			s.locker.eachQueue(func(q *localQueue) {
				if q.attempt != nil {
					q.attempt.wake()
				}
			})
		}
	}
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
