package delay_test

import (
	"crypto/rand"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/likelock/likelock/app/tools/delay"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// connect gives the two ends of one connection through a new proxy.
func connect(t *testing.T, d time.Duration) (proxy *delay.Proxy, client, store net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	proxy, err = delay.Start(listener.Addr().String(), d)
	require.NoError(t, err)
	t.Cleanup(proxy.Stop)
	client, err = net.Dial("tcp", proxy.Addr())
	require.NoError(t, err)
	store, err = listener.Accept()
	require.NoError(t, err)
	for _, conn := range []net.Conn{client, store} {
		require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		t.Cleanup(func() { _ = conn.Close() })
	}
	return proxy, client, store
}

func TestNoRoundTripIsShorterThanTheDelay(t *testing.T) {
	const d = 20 * time.Millisecond
	_, client, store := connect(t, d)
	go func() { _, _ = io.Copy(store, store) }()
	for range 3 {
		start, reply := time.Now(), make([]byte, 4)
		_, err := client.Write([]byte("ping"))
		require.NoError(t, err)
		_, err = io.ReadFull(client, reply)
		require.NoError(t, err)
		assert.Equal(t, "ping", string(reply))
		assert.GreaterOrEqual(t, time.Since(start), d)
	}
}

func TestAllThatAStoreSentArrivesInOrderBeforeItsEnd(t *testing.T) {
	_, client, store := connect(t, 5*time.Millisecond)
	sent := make([]byte, 20<<20) // More than may be on its way at once.
	_, _ = rand.Read(sent)
	go func() {
		_, _ = store.Write(sent)
		_ = store.Close()
	}()
	received, err := io.ReadAll(client)
	require.NoError(t, err)
	assert.True(t, string(sent) == string(received), "received %d bytes of %d", len(received), len(sent))
}

func TestTheStoreLearnsThatItsClientOrTheProxyHasGone(t *testing.T) {
	_, client, store := connect(t, time.Millisecond)
	require.NoError(t, client.Close())
	_, err := store.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)

	proxy, _, store := connect(t, time.Millisecond)
	proxy.Stop()
	_, err = store.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}
