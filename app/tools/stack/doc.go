// Package stack runs a private PostgreSQL and Redis as child processes on
// loopback, for `likelock dev`, the benchmarks and the tests. It is not for
// other programs to import.
//
// Three mechanisms leave no process or port conflict behind, whatever happens to the parent:
//
//   - Each child shares a process group with a small shell that reads a pipe
//     from the parent. When the parent dies, even by SIGKILL, the pipe closes
//     and the shell ends the group.
//   - A server inherits a locked descriptor of its folder, and hands it on to
//     its own children. The lock is therefore free exactly when the last of
//     them has gone, which is what a restart waits for.
//   - Ports come from below the range that the kernel gives to outgoing
//     connections, and stay reserved while a server is down.
package stack
