package relay

import (
	"fmt"
	"slices"
	"sync"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
)

// These limits count items: writes, results, asks, offers and reports.
const (
	// maxMessageItems is the most in one message, unless they all belong to one call.
	maxMessageItems = 256
	// maxTripItems is the number beyond which a round trip takes no further message.
	maxTripItems = 2048
	// maxQueuedItems has room for a server's own writes, and for an answer and a report for each that it has taken.
	maxQueuedItems = 4 * model.MaxWaitingWrites
)

// publishers is how many round trips may be under way, so that a message seldom waits for the one before.
const publishers = 2

var (
	errBacklog = fmt.Errorf("%w: %d items are waiting for Redis, the limit", redisstore.ErrNotSent, maxQueuedItems)
	errBehind  = fmt.Errorf("%w: the message before it failed", redisstore.ErrNotSent)
)

// outbox gathers what is to be sent into one message for each server. No timer holds a message
// back: it is whatever arrived while those before it were being published.
type outbox struct {
	publish func(messages []*message, cause error) error
	running sync.WaitGroup

	mu   sync.Mutex
	work sync.Cond
	// queue has the messages in order, and open the last one for each server.
	queue []*message
	open  map[string]*message
	items int
	// overflowed is true if something was refused since the last round trip.
	overflowed, stopping bool
}

func startOutbox(publish func([]*message, error) error) *outbox {
	o := &outbox{publish: publish, open: map[string]*message{}}
	o.work.L = &o.mu
	for range publishers {
		o.running.Go(o.run)
	}
	return o
}

// stop returns when what is queued has been published, or has failed.
func (o *outbox) stop() {
	o.mu.Lock()
	o.stopping = true
	o.work.Broadcast()
	o.mu.Unlock()
	o.running.Wait()
}

// add has fill put that many items in a message to a server. It returns false if the outbox is full.
func (o *outbox) add(to string, items int, fill func(*message)) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.items+items > maxQueuedItems {
		o.overflowed = true
		return false
	}
	m := o.open[to]
	if m == nil || m.items+items > maxMessageItems {
		m = &message{to: to}
		if o.open[to], o.queue = m, append(o.queue, m); len(o.queue) == 1 {
			o.work.Signal()
		}
	}
	fill(m)
	m.items += items
	o.items += items
	return true
}

func (o *outbox) run() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 || !o.stopping {
		if len(o.queue) == 0 {
			o.work.Wait()
			continue
		}
		background.Gather(&o.mu, &o.items, maxTripItems)
		if o.send(maxTripItems, nil) != nil {
			// Redis has failed. The writes that have not left yet can still be made without it.
			_ = o.send(maxQueuedItems, errBehind)
		}
		if o.overflowed {
			o.overflowed = false
			o.unlocked(func() { _ = o.publish(nil, errBacklog) })
		}
	}
}

// send takes the first messages, up to about limit items, and publishes them, or fails them for cause.
func (o *outbox) send(limit int, cause error) (err error) {
	n := 0
	for taken := 0; n < len(o.queue) && taken < limit; n++ {
		m := o.queue[n]
		if taken, o.items = taken+m.items, o.items-m.items; o.open[m.to] == m {
			delete(o.open, m.to)
		}
	}
	if n == 0 {
		return nil
	}
	messages := slices.Clone(o.queue[:n])
	if o.queue = slices.Delete(o.queue, 0, n); len(o.queue) > 0 {
		o.work.Signal()
	}
	o.unlocked(func() { err = o.publish(messages, cause) })
	return err
}

func (o *outbox) unlocked(fn func()) {
	o.mu.Unlock()
	defer o.mu.Lock()
	fn()
}
