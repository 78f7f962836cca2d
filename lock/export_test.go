package lock

import "time"

// These are for the tests that look into Redis.
var QueueKey, SlotTag = queueKey, slotTag

// Waiters counts the callers in the key's local queue, and those that wait to re-enter.
func (lr *Locker) Waiters(key string) (n int) {
	s := lr.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[key]; q != nil {
		n = len(q.waiters)
		for _, h := range q.holds {
			for _, l := range h.holders {
				n += len(l.turn.waiters)
			}
		}
	}
	return n
}

// Holders counts the callers that the key's one hold keeps in memory.
func (lr *Locker) Holders(key string) int {
	s := lr.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queues[key].holds[0].holders)
}

// LocalQueues counts the keys that the Locker keeps in memory.
func (lr *Locker) LocalQueues() (n int) {
	lr.eachQueue(func(*localQueue) { n++ })
	return n
}

// JoinWindow is how long a shared hold admits latecomers.
const JoinWindow = joinWindow

// WithoutPolling leaves a new Locker nothing but pub/sub to wake it.
func (lr *Locker) WithoutPolling() *Locker {
	lr.store.poll = time.Hour
	return lr
}

// WithoutStallCheck has a new Locker never give up on a batch in flight.
func (lr *Locker) WithoutStallCheck() { lr.store.nodes[0].stalledAfter = time.Hour }
