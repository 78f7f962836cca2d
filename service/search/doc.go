// Package search counts and ranks popular searches.
//
// A search is counted in Redis, and reaches PostgreSQL in a batch. Batches are
// flushed in order. A flush saves the oldest together with a note that it has
// been saved, and then drops it from Redis. A batch that PostgreSQL has noted is
// only dropped. So a flush can crash at any step, race another, or meet an older
// snapshot of Redis, and double nothing.
//
// A keyword's count is PostgreSQL's total plus what Redis has unflushed, except
// between those two steps. A reader that finds a batch there drops it itself.
//
// The rankings in Redis leave out the blocklist. Blocked words and the [Floor], the least
// number of members who must have searched for a keyword, apply as a ranking is read, so
// a change of either rebuilds nothing.
//
// It is not for other programs to import.
package search
