// Package connlimit bounds what the clients of an http.Server can make it hold:
// the headers of a request, the memory of all requests, and the connections.
// It counts bytes as they are read from the socket, because net/http has parsed
// a request's headers into memory before any handler could refuse them.
//
// At a limit, refusing the newcomer would let idle or slow clients shut out all
// others. So the connections that have waited longest for their clients are
// closed instead. Long replies, such as event streams, are closed only if they
// take more than three quarters of the limit. A request that has arrived whole
// is never cut off before its reply starts, and one that is cut off before it has
// arrived whole is not applied.
//
// It serves HTTP/1 without TLS. It is not for other programs to import.
package connlimit
