package lock

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"
)

// wakeErrorInterval is the least time between two reports of one cause. On a busy lock,
// Redis may refuse a message for every release.
const wakeErrorInterval = time.Minute

// wakeErrors tells the handler of WithWakeErrorHandler that Redis refuses pub/sub.
type wakeErrors struct {
	handler            func(error)
	subscribe, publish rate.Sometimes
}

func newWakeErrors(handler func(error)) *wakeErrors {
	if handler == nil {
		handler = func(error) {}
	}
	return &wakeErrors{
		handler:   handler,
		subscribe: rate.Sometimes{Interval: wakeErrorInterval},
		publish:   rate.Sometimes{Interval: wakeErrorInterval},
	}
}

func (w *wakeErrors) subscribeRefused(channel string, cause error) {
	w.subscribe.Do(func() {
		w.handler(fmt.Errorf("lock: Redis refused SUBSCRIBE %s, so this process polls for locks every %v: %w",
			channel, pollInterval, cause))
	})
}

func (w *wakeErrors) publishRefused(key string) {
	w.publish.Do(func() {
		w.handler(fmt.Errorf("lock: Redis refused PUBLISH to a waiter for %q, which polls every %v instead: "+
			"allow the command, and the channels %s* after the waiter's prefix, if it has one",
			key, pollInterval, wakeChannelPrefix))
	})
}
