package connlimit

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

// repeater is a socket that always has the same request to read.
type repeater struct {
	net.Conn
	request string
}

func (r repeater) Read(p []byte) (int, error) { return copy(p, r.request), nil }
func (repeater) Write(p []byte) (int, error)  { return len(p), nil }

// BenchmarkRequest is all that the limits add to an ordinary request.
func BenchmarkRequest(b *testing.B) {
	buffer := make([]byte, readBytes)
	c := &conn{Conn: repeater{request: "PUT /api/v1/boards/15/like HTTP/1.1\r\nHost: likes.example.com\r\nUser-Agent: bench\r\n" +
		"Authorization: Bearer key\r\nX-Member-ID: ann\r\nContent-Length: 0\r\n\r\n"}}
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { _, _ = c.Write(buffer) })}
	c.listener = New(nil, server, Config{}, slog.Default())
	request := httptest.NewRequestWithContext(server.ConnContext(context.Background(), c), http.MethodPut, "/", http.NoBody)
	b.ReportAllocs()
	for b.Loop() {
		_, _ = c.Read(buffer)
		server.Handler.ServeHTTP(nil, request)
		server.ConnState(c, http.StateIdle)
	}
}
