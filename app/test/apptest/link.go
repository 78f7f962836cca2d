package apptest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link is one server's way to both stores. It can stall, as a network does: it holds what is sent in
// either direction, and delivers all of it when it wakes, even if the sender has hung up by then.
type Link struct {
	// Stores has the URLs that go through the link.
	Stores Stores

	mu    sync.Mutex
	woken sync.Cond
	// trigger is the text at which the next stall begins, or nil.
	trigger []byte
	stalled bool
	// awaited is the connection to the store on which the last stall began, until the store sends more on it.
	awaited net.Conn
}

// NewLink opens a link to stores whose URLs have one host each.
func NewLink(tb testing.TB, stores Stores) *Link {
	tb.Helper()
	l := new(Link)
	l.woken.L = &l.mu
	l.Stores = Stores{DatabaseURL: l.route(tb, stores.DatabaseURL), RedisURL: l.route(tb, stores.RedisURL)}
	tb.Cleanup(l.Wake)
	return l
}

// StallAt has the link stall when the server next sends text. That message is the first that it holds.
func (l *Link) StallAt(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trigger = []byte(text)
}

// Stalled says whether the link holds messages back.
func (l *Link) Stalled() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stalled
}

// Wake ends a stall, or calls off one that has not begun.
func (l *Link) Wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trigger, l.stalled = nil, false
	l.woken.Broadcast()
}

// Delivered says whether the store has answered the message at which the last stall began.
func (l *Link) Delivered() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.awaited == nil
}

func (l *Link) route(tb testing.TB, storeURL string) string {
	u, err := url.Parse(storeURL)
	require.NoError(tb, err)
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	storeAddr := u.Host
	go func() {
		for {
			server, err := listener.Accept()
			if err != nil {
				return
			}
			go l.connect(server, storeAddr)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String()
}

func (l *Link) connect(server net.Conn, storeAddr string) {
	defer server.Close()
	store, err := net.Dial("tcp", storeAddr)
	if err != nil {
		return
	}
	defer store.Close()
	var both sync.WaitGroup
	both.Go(func() { l.carry(server, store, store) })
	both.Go(func() { l.carry(store, server, store) })
	both.Wait()
}

// carry passes on one direction of a connection to store, and then its end.
func (l *Link) carry(from, to, store net.Conn) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		l.mu.Lock()
		switch {
		case from == l.awaited:
			l.awaited = nil
		case to == store && l.trigger != nil && bytes.Contains(buffer[:n], l.trigger):
			l.trigger, l.stalled, l.awaited = nil, true, store
		}
		for l.stalled {
			l.woken.Wait()
		}
		l.mu.Unlock()

		_, _ = to.Write(buffer[:n]) // The other direction notices a receiver that has gone.
		if err != nil {
			_ = to.(*net.TCPConn).CloseWrite()
			return
		}
	}
}
