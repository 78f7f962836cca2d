package connlimit

import (
	"slices"
	"time"
)

// candidate is a connection as it was when the listener looked for some to close.
type candidate struct {
	conn  *conn
	phase phase
	since time.Time
	// weight is its share of the limit in question.
	weight int64
}

// freeConnections closes connections so that new ones fit. It closes a 32nd of
// the limit at once, since each call looks at all of them.
func (l *Listener) freeConnections() {
	l.mu.Lock()
	defer l.mu.Unlock()
	limit := int64(l.config.MaxConnections)
	l.evict(Connections, limit, limit/32+1, time.Now().Add(-grace), func(*conn) int64 { return 1 })
}

// freeMemory closes connections until the requests fit their memory, with a 16th
// to spare. If no older request can go, the one that overdrew it does.
func (l *Listener) freeMemory() {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Another call may have made room.
	if limit := l.config.MaxMemory; l.memory.Load() > limit {
		l.evict(Memory, limit, limit/16, time.Now(), (*conn).charged)
	}
}

// evict closes connections that have waited since before the given time, oldest first, until
// spare of the capacity is free. The caller holds mu, and weigh is called with the connection's.
func (l *Listener) evict(limit Limit, capacity, spare int64, before time.Time, weigh func(*conn) int64) {
	var candidates []candidate
	var used, usedByReplies int64
	for c := range l.conns {
		c.mu.Lock()
		seen, dropped := candidate{c, c.phase, c.since, weigh(c)}, c.dropped != ""
		c.mu.Unlock()
		if dropped || seen.weight == 0 {
			continue
		}
		used += seen.weight
		if seen.phase == replying {
			usedByReplies += seen.weight
		}
		if seen.phase != working && !seen.since.After(before) {
			candidates = append(candidates, seen)
		}
	}
	if used < capacity {
		return // Those that are closing make room.
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.since.Compare(b.since) })
	for _, c := range candidates {
		if used <= capacity-spare {
			break
		}
		if c.phase == replying && (usedByReplies <= capacity/4*3 || time.Since(c.since) < grace) {
			continue
		}
		if c.conn.drop(limit, c.phase) {
			used -= c.weight
			if c.phase == replying {
				usedByReplies -= c.weight
			}
		}
	}
}
