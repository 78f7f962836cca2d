// Package service holds likelock's rules: what an id is, how likes and views
// are batched and answered, and how buffered changes reach PostgreSQL.
//
// # Group commit
//
// A like or view waits in its target's queue. A committer takes whatever is
// queued, across targets, and folds each target's operations into one net
// change. The store applies those and says how things stood before. Replaying
// the operations in arrival order from there gives each its own reply. A
// target is in one batch at a time, and one that the store cannot have at once
// leaves the batch for a lane.
//
// # Buffered mode
//
// The same committer writes to copies of the targets in Redis. A random version
// on the row ties it to its copy, and there are two ways to change the row.
//
// A flush seals the start of the copy's log with a new version, replays it if
// the row is still at the old one, and drops it from Redis after the commit. A
// row that is at the new version already has it. So a flush can crash at any
// step, or race another, and double nothing.
//
// An edit does everything else: load, delete, move, erase, import and repair.
// It locks the row, closes the copy under a claim, replays as much of the log
// as the row lacks, and gives the row a new version. That shuts out any flush
// still in flight, and any older copy that Redis may come back with. After the
// commit it drops or refills the copy, if its claim still stands.
//
// It is not for other programs to import.
package service
