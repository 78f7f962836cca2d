package hammer

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strconv"
)

// readReply reads one reply, and reports whether it is the connection's last.
// The body is valid until the next read.
func readReply(r *bufio.Reader) (status int, body []byte, last bool, err error) {
	if _, err := r.Peek(1); err != nil {
		return 0, nil, true, err
	}
	arrived, _ := r.Peek(r.Buffered()) // What is buffered cannot fail.
	if body, ok := plainSuccess(arrived); ok {
		_, err := r.Discard(len(arrived))
		return http.StatusOK, body, false, err
	}
	reply, err := http.ReadResponse(r, nil)
	if err != nil {
		return 0, nil, true, err
	}
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	return reply.StatusCode, body, reply.Close, err
}

// plainSuccess recognises the reply that nearly all are: a whole 200 with a
// length, on a connection that stays open. Building its headers as net/http
// does would be a third of the generator's work.
func plainSuccess(reply []byte) (body []byte, ok bool) {
	head, body, whole := bytes.Cut(reply, []byte("\r\n\r\n"))
	_, length, _ := bytes.Cut(head, []byte("\r\nContent-Length: "))
	length, _, _ = bytes.Cut(length, []byte("\r"))
	n, err := strconv.Atoi(string(length))
	mayClose := bytes.Contains(head, []byte("close")) || bytes.Contains(head, []byte("Close"))
	return body, whole && err == nil && n == len(body) && !mayClose && bytes.HasPrefix(head, []byte("HTTP/1.1 200 "))
}
