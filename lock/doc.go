// Package lock is a distributed lock on Redis, built on redsync and go-redis.
//
// Re-entry goes by context: pass the innermost lock's context to a nested acquire. Goroutines
// that share a holder's context take turns at its lock. Start one with [WithoutLocks] if it must
// wait until the holder has released.
//
// The lock has wake-up by pub/sub, a first-come-first-served queue, renewal, a context that
// ends when it may have been lost, fencing tokens, read locks and several keys at once. It works
// on one Redis, Sentinel, Cluster and a Redlock quorum. [WithPermits] makes it a semaphore, and
// [Locker.Lead] elects a leader with it.
//
// A lease can run out under a paused process, and a failover can forget a lock. Where
// two holders at once would do harm, have the guarded store check [Lock.NextToken].
//
// # What redsync does
//
// For each try and each renewal, redsync asks all nodes at once, and accepts the result only
// if a majority agreed and more than a tenth of the lease is left. One Redis is a majority of
// one. None of redsync's own commands reaches Redis, and its retries and Unlock are not used.
//
// This package's script, script.lua, takes, renews and releases the lock, keeps the queue and
// the readers, hands the lock over and issues tokens. inspect.lua reads it, and frees it by force.
// Releases and tokens do not pass through redsync, nor does a hand-over that a waiter learns
// of by pub/sub on one Redis. The lock is a string key with an expiry, as redsync's is, so it
// excludes a stock redsync mutex of the same name and is excluded by one.
//
// # Protocol
//
// None of this is API: the timings may change, and so may the keys beside the lock's own.
//
// A Locker's callers wait in memory, in a local queue for each key (local_queue.go). One
// goroutine, the attempt (attempt.go), asks Redis for the first of them. Each of its commands
// is a try. A try that finds the lock taken enters the Locker in the Redis queue, a second key
// that orders Lockers by how long their first callers have waited. The attempt repeats its
// try four times a second. That renews its entry, which otherwise expires after two seconds,
// and notices an expired lease, a lost message or a stock redsync holder's release.
//
// A release hands the lock over: it writes the next Locker's id into the key, and publishes
// that on the Locker's own channel (subscriber.go). The lock is never free in between, and its
// new owner needs no round trip. Until it is renewed, such a grant lasts only as long as the
// queue entry would have, so a dead waiter costs the others two seconds at most.
//
// A lock that Redis has granted is a hold (hold.go), which renews its lease. Each caller that
// uses the hold has a [Lock]. Requests go from store.go to all nodes (vote.go), and are
// batched for each server (pipeline.go).
//
// Every try has an id made of the Locker's own id and a number that only grows. A
// try replaces whatever its Locker has in Redis under a lower number, and gives way to a
// higher one. So a command that is repeated or late cannot undo a newer one, and
// releasing and asking again is a single command.
package lock
