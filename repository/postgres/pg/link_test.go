package pg_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// link is a proxy to PostgreSQL that counts the client's messages, and lets a test step in.
type link struct {
	url      string
	messages atomic.Int64
	next     atomic.Pointer[fault]
	// losesCancels makes it drop every cancel request.
	losesCancels atomic.Bool
}

// cancelCode follows the length in a cancel request, which comes on a connection of its own.
var cancelCode = []byte{0x04, 0xd2, 0x16, 0x2e}

// fault takes the place of passing a message on.
type fault func(client, server net.Conn, message []byte)

// strike applies f to the next message that a client sends.
func (l *link) strike(f fault) { l.next.Store(&f) }

func newLink(t *testing.T, databaseURL string) *link {
	t.Helper()
	u, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	upstream := u.Host
	u.Host = listener.Addr().String()
	l := &link{url: u.String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.serve(client, upstream)
		}
	}()
	return l
}

func (l *link) serve(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 4096); ; {
		n, err := client.Read(buffer)
		if err != nil || (l.losesCancels.Load() && n > 8 && bytes.Equal(buffer[4:8], cancelCode)) {
			return
		}
		l.messages.Add(1)
		if f := l.next.Swap(nil); f != nil {
			(*f)(client, server, bytes.Clone(buffer[:n]))
		} else {
			_, _ = server.Write(buffer[:n])
		}
	}
}
