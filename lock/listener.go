package lock

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A listener is a Locker's one subscription (one on each node of a quorum), on which it
// hears of grants. It starts when the Locker first has to wait.
type listener struct {
	locker  *Locker
	channel string
	once    sync.Once
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newListener(lr *Locker, name string) *listener {
	return &listener{locker: lr, channel: wakeChannelPrefix + name, stop: func() {}}
}

func (li *listener) start() {
	li.once.Do(func() {
		var ctx context.Context
		ctx, li.stop = context.WithCancel(context.Background())
		for _, n := range li.locker.store.nodes {
			li.running.Go(func() { li.listen(ctx, n.client) })
		}
	})
}

func (li *listener) close() {
	li.once.Do(func() {}) // it can no longer start
	li.stop()
	li.running.Wait()
}

func (li *listener) listen(ctx context.Context, client redis.UniversalClient) {
	sub := client.Subscribe(ctx, li.channel)
	context.AfterFunc(ctx, func() { _ = sub.Close() })
	// go-redis reconnects and subscribes again by itself, until sub is closed.
	for event := range sub.ChannelWithSubscriptions(redis.WithChannelSendTimeout(time.Second)) {
		switch event := event.(type) {
		case *redis.Message:
			li.deliver(event.Payload)
		case *redis.Subscription:
			// A grant made before this moment reached nobody.
			li.locker.eachLine(func(ln *line) {
				if ln.pursuit != nil {
					ln.pursuit.poke()
				}
			})
		}
	}
}

// deliver passes on a message of the form "<number of the try> <key>".
func (li *listener) deliver(payload string) {
	digits, key, _ := strings.Cut(payload, " ")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return
	}
	s := li.locker.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ln := s.lines[key]; ln != nil && ln.pursuit != nil && number >= ln.pursuit.first {
		ln.pursuit.granted = number
		ln.pursuit.poke()
	}
}
