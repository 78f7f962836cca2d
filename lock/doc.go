// Package lock is a distributed lock on Redis, built on redsync and go-redis.
//
// To redsync's mutex it adds wake-up by pub/sub, a first-come-first-served queue,
// renewal, a context that ends when the lock is in doubt, re-entry, fencing tokens,
// read locks and several keys at once. It works on one Redis, Sentinel, Cluster and a
// Redlock quorum. A lock is a plain string key, so it excludes a stock redsync mutex of
// the same name and is excluded by one.
//
// A lease can run out under a paused process, and a failover can forget a lock. Where
// two holders at once would do harm, have the guarded store check [Lock.NextToken].
//
// # Protocol
//
// None of this is API: the timings may change, and so may the keys beside the lock's own.
//
// A Locker's callers line up in memory, one line for each key. Only the head of a line
// is known to Redis, where the Lockers that wait for a key stand in a queue beside it,
// ordered by how long their heads have waited. A waiting Locker repeats its try four
// times a second. That keeps its place, which otherwise lapses after two seconds, and
// notices a lease that ran out, a lost message or a stock redsync holder's release.
//
// A release writes the next Locker's id into the key and tells it so on that Locker's
// own channel. The lock is never free in between, and its new owner needs no round trip.
// Until it is renewed, such a grant lasts only as long as the place would have, so a dead
// waiter costs the others two seconds at most.
//
// Every try has an id made of the Locker's random name and a number that only grows. A
// try replaces whatever its Locker has in Redis under a lower number, and gives way to a
// higher one. So a command that is repeated or late cannot undo a newer one, and
// releasing and asking again is a single command.
package lock
