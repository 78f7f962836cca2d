package limit

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/repository/redisstore/redisx"
)

const (
	// maxTallies bounds the callers that one server remembers, at about 5 MB.
	maxTallies = 50_000
	// evictionSample is how many tallies are looked at to make room for one.
	evictionSample = 8
	// countLimit is how long a request waits for a silent Redis, until the breaker opens.
	countLimit = 500 * time.Millisecond
)

// Rate is how many requests a caller may send in a window, which its first request opens.
type Rate struct {
	Requests int64
	Window   time.Duration
}

// Limiter holds each caller to a Rate over all servers. Redis has the count.
// The server keeps its own tally too, which turns a caller that is over the
// limit away at no cost to Redis, and goes on limiting while Redis is down.
type Limiter struct {
	Rate
	store   *redisstore.Limits
	breaker *Breaker

	seed    maphash.Seed
	mu      sync.Mutex
	tallies map[uint64]tally
}

// tally is what this server knows of a caller's window: at least count requests
// were sent in it, and it is over at ends.
type tally struct {
	count int64
	ends  time.Time
}

// NewLimiter returns a limiter, which needs no stopping.
func NewLimiter(rate Rate, store *redisstore.Limits, breaker *Breaker) *Limiter {
	return &Limiter{Rate: rate, store: store, breaker: breaker, seed: maphash.MakeSeed(), tallies: map[uint64]tally{}}
}

// Take counts n requests, and says how many of them may go on. If that is not
// all, it also gives how long the caller must wait.
func (l *Limiter) Take(ctx context.Context, caller string, n int64) (allowed int64, wait time.Duration) {
	key, now := maphash.String(l.seed, caller), time.Now()
	seen := l.count(key, n, now)
	if seen.count-n < l.Requests && l.breaker.ErrFor(redisx.RateLimit) == nil {
		ctx, cancel := context.WithTimeout(ctx, countLimit)
		defer cancel()
		// On an error the tally decides. Reporting the outage is the breaker's job.
		if count, left, err := l.store.CountRequest(ctx, caller, n, l.Window); err == nil {
			seen = tally{count, now.Add(left)}
			l.learn(key, seen)
		}
	}
	if seen.count <= l.Requests {
		return n, 0
	}
	return max(l.Requests-(seen.count-n), 0), max(seen.ends.Sub(now), time.Millisecond)
}

// IsSpent says whether this server knows that the caller may send nothing more just now. A nil limiter has no limit.
func (l *Limiter) IsSpent(caller string) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tallies[maphash.String(l.seed, caller)]
	return t.count >= l.Requests && time.Now().Before(t.ends)
}

func (l *Limiter) count(key uint64, n int64, now time.Time) tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	t, known := l.tallies[key]
	if !known && len(l.tallies) >= maxTallies {
		l.evict(now)
	}
	if !now.Before(t.ends) {
		t = tally{ends: now.Add(l.Window)}
	}
	t.count += n
	l.tallies[key] = t
	return t
}

// learn takes in what Redis said. Replies overtake each other, so the count
// only rises, and the end only comes nearer: a late reply about the last window
// must not hold the caller back for the whole of the next.
func (l *Limiter) learn(key uint64, shared tally) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t, known := l.tallies[key]; known {
		t.count = max(t.count, shared.count)
		if shared.ends.Before(t.ends) {
			t.ends = shared.ends
		}
		l.tallies[key] = t
	}
}

// evict forgets the quietest of a few callers, so that a crowd of new ones does
// not free a caller who is at the limit. A map's range starts at a random place.
func (l *Limiter) evict(now time.Time) {
	var quietest uint64
	var least int64
	looked := 0
	for key, t := range l.tallies {
		if !now.Before(t.ends) {
			t.count = 0
		}
		if looked == 0 || t.count < least {
			quietest, least = key, t.count
		}
		if looked++; looked == evictionSample {
			break
		}
	}
	delete(l.tallies, quietest)
}
