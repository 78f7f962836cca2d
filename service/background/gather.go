package background

import (
	"runtime"
	"sync"
	"time"
)

// Patience is how long a batch or a query that is in flight keeps a smaller one from starting beside it.
// One that takes longer may be on a dead connection.
const Patience = 100 * time.Millisecond

// AtLatest returns a function that calls fn. If limit passes first, fn is called then instead.
func AtLatest(limit time.Duration, fn func()) func() {
	timer := time.AfterFunc(limit, fn)
	return func() {
		if timer.Stop() {
			fn()
		}
	}
}

// Gather lets the goroutines that are already runnable add to a queue, until it stops growing or has reached limit.
// A lock or a commit wakes hundreds at once, and the first of them would otherwise have a round trip to itself.
// The caller holds mu, which guards size.
func Gather(mu sync.Locker, size *int, limit int) {
	for seen := 0; seen < *size && *size < limit; {
		seen = *size
		mu.Unlock()
		runtime.Gosched()
		mu.Lock()
	}
}
