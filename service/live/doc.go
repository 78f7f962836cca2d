// Package live tells event streams when the counts of their targets change.
//
// Counts always come from a read of the stores, never from a message. Four times
// a second, a server's Poller reads the watched targets that are due:
//
//   - those that a server's Announcer has named, after a write through the API;
//   - those that have changed in the last few seconds, or have a new watch;
//   - the next thousand of all watched targets, in turn. This sweep finds every
//     change that was not announced, such as an import, plain SQL, or a write
//     while Redis was down.
//
// So the work for quiet targets does not grow with their number, and a lost
// announcement only delays a change.
//
// A read is compared with the last one twice: as the API key sees the target, and
// as other callers do. So a change that a caller may not see causes it no event.
//
// It is not for other programs to import.
package live
