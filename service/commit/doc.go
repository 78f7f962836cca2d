// Package commit applies many writes to targets in one transaction, and gives
// each write its own reply. This is known as group commit.
//
// A reaction or view waits in its target's queue. A worker takes whatever is queued,
// across targets, and folds each target's writes into one net change. The store
// applies those changes and says how things stood before. Replaying the writes
// from there, in the order of their arrival, gives each the counts right after it.
//
// A target is in one batch at a time, and a batch never waits for a target. One
// that someone else holds, or that must first be created or loaded, takes the
// slow path instead, so that it delays no other.
//
// If PostgreSQL rolls a whole batch back, the batch is halved until the write at
// fault is alone. Only that one fails, or goes on waiting.
//
// It is not for other programs to import.
package commit
