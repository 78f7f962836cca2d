package background

import (
	"runtime"
	"sync"
)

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
