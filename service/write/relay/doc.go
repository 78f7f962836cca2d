// Package relay lets the server that holds a target's lock commit the other servers' writes to
// it. The lock would otherwise go round the servers, and each turn would cost several round
// trips and commit only one server's share.
//
// # Finding the holder
//
// A server that Redis refuses a lock stays in the lock's queue, and asks all servers about that
// target. One that has just held the lock, and still has writes for it, answers with an offer.
// The asker then follows it: it leaves the queue and sends its writes there, for as long as
// the answers invite more. A server that is dead, paused or cut off makes
// no offer, and neither does another program, so writes wait for those in the lock's queue.
//
// A server follows only one that became busy with the target earlier than it did. So no two
// follow each other, and all end up with the same one. The times come from different clocks,
// which can change who is chosen, but not that all agree.
//
// # A relayed write
//
// The holder takes a relayed write through its writer, and so through the lock, as it does its own. No
// promise rests on who was chosen: whoever waits in the lock's queue gets a turn, and whoever
// holds the lock stops the write.
//
// A write is sent once. It is tried elsewhere only if it certainly never left, or if the holder
// declines it, having applied nothing. A holder never passes a write on, and declines one that
// PostgreSQL has not begun within a second. While it works on one it says so four times a second,
// and after a lease of silence, but from 1 to 10 s, the outcome is unknown.
//
// It is not for other programs to import.
package relay
