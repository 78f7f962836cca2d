// Package write is the one way of a reaction or a view: admit, lock, commit, reply. The lock middleware,
// a batch and the relay all take their writes through [Writer.write], in writer.go.
//
// # The lock
//
// A write runs under its target's redsync mutex. The writes that wait for one target on one server share one
// hold of it, which is safe because the committer orders them. If another server has the mutex, package relay
// may pass the write to that one. Counts never rest on the mutex, but on the target's row lock, so writes go
// on without it while Redis is down.
//
// # The commit
//
// Many writes share one transaction, and each gets its own reply. This is known as group commit. A write waits
// in its target's queue. A worker takes whatever is queued, across targets, and folds each target's writes into
// one net change. The store applies those changes and says how things stood before. Replaying the writes from
// there, in the order of their arrival, gives each the counts right after it.
//
// A target is in one batch at a time, and a batch never waits for a target. One that someone else holds, or that
// must first be created or loaded, takes the slow path instead, so that it delays no other. If PostgreSQL rolls
// a whole batch back, the batch is halved until the write at fault is alone. Only that one fails, or goes on waiting.
//
// It is not for other programs to import.
package write
