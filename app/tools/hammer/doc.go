// Package hammer puts HTTP load on likelock servers and checks what they stored.
// It is not for other programs to import.
//
// [Drive] is the generator: persistent connections, one request at a time on
// each, in a closed loop or on a fixed schedule. [Hammer] builds the load test
// on it: it creates targets, drives a scenario, works out from the replies what
// each count must be, reads the counts back, and removes the targets.
package hammer
