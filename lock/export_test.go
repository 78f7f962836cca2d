package lock

import "time"

// These are for the tests that look into Redis.
var QueueKey, SlotTag = queueKey, slotTag

// Waiters counts the callers in the key's line.
func (lr *Locker) Waiters(key string) (n int) {
	s := lr.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ln := s.lines[key]; ln != nil {
		n = len(ln.waiters)
	}
	return n
}

// Lines counts the keys that the Locker keeps in memory.
func (lr *Locker) Lines() (n int) {
	lr.eachLine(func(*line) { n++ })
	return n
}

// OpenFor is how long a shared hold admits latecomers.
const OpenFor = openFor

// WithoutPolling leaves a new Locker nothing but pub/sub to wake it.
func (lr *Locker) WithoutPolling() *Locker {
	lr.store.poll = time.Hour
	return lr
}
