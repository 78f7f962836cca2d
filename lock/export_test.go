package lock

// QueueKey is queueKey, for the tests that look into Redis.
var QueueKey = queueKey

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
