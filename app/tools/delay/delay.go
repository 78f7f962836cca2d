// Package delay is a TCP proxy on loopback that makes a store seem far away,
// for the benchmark and the tests. It is not for other programs to import.
//
// It holds back what the store sends, and passes on at once what is sent to it.
// To the clients that is the same as half of the delay in each direction, for
// replies and for published messages alike, and it takes half as many timers.
package delay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	chunkSize = 32 << 10
	// maxChunks bounds what one connection has on its way. A store that sends more has to wait.
	maxChunks = 256
)

// Proxy adds a fixed time to every round trip to one address.
type Proxy struct {
	listener net.Listener
	store    string
	delay    time.Duration
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// Start listens on a free port of loopback, and passes each connection on to store.
func Start(store string, delay time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{listener: listener, store: store, delay: delay, cancel: cancel}
	p.running.Go(func() {
		// If it cannot accept, later clients are refused rather than left waiting.
		defer listener.Close()
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(ctx, client) })
		}
	})
	return p, nil
}

// Addr is where it listens, as host:port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Stop ends every connection, and waits until they have ended.
func (p *Proxy) Stop() {
	p.cancel()
	_ = p.listener.Close() // It may be closed already.
	p.running.Wait()
}

// chunk is what one read gave. It has no data if the store ended the connection.
type chunk struct {
	data []byte
	due  time.Time
}

// serve reports a failure as the network would, by ending the client's connection.
func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	store, err := new(net.Dialer).DialContext(ctx, "tcp", p.store)
	if err != nil {
		return
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	p.running.Go(func() {
		<-ctx.Done()
		_ = errors.Join(client.Close(), store.Close())
	})
	p.running.Go(func() {
		defer end()
		// The wrappers keep io.Copy from splicing, which costs more for short messages.
		_, _ = io.Copy(struct{ io.Writer }{store}, struct{ io.Reader }{client})
	})
	chunks := make(chan chunk, maxChunks)
	p.running.Go(func() { p.receive(ctx, store, chunks) })
	deliver(ctx, chunks, client)
}

// receive reads on while earlier chunks wait, so that their delays overlap and do not add up.
func (p *Proxy) receive(ctx context.Context, store net.Conn, chunks chan<- chunk) {
	buffer := make([]byte, chunkSize)
	for n := 1; n > 0; {
		n, _ = store.Read(buffer) // A socket gives either data or an error.
		select {
		case chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(p.delay)}:
		case <-ctx.Done():
			return
		}
	}
}

func deliver(ctx context.Context, chunks <-chan chunk, client net.Conn) {
	timer, err := newTimer()
	if err != nil {
		return
	}
	defer timer.close()
	for {
		select {
		case c := <-chunks:
			if timer.sleep(time.Until(c.due)) != nil || len(c.data) == 0 {
				return
			}
			if _, err := client.Write(c.data); err != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
