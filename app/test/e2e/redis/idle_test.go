//go:build slow

package redis_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/app/tools/stack"
)

// It runs alone: beside the other tests, Redis may not finish a burst's handshakes within the lock's second.
func TestATLSConnectionThatRedisClosedCostsNoRequest(t *testing.T) {
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			_, addr := redisWithTLS(t, "timeout 1")
			// Without the limit on idle time, only the check of the socket can save a request.
			url := "rediss://" + addr + "?skip_verify=true&conn_max_idle_time=1h"
			server := serveForBursts(t, url, []string{"--like-mode=" + mode, "--view-mode=" + mode})
			burst(t, server, 0)
			time.Sleep(3 * time.Second)
			burst(t, server, 1)
		})
	}
}

func TestAConnectionThatAProxyForgotCostsNoRequest(t *testing.T) {
	apptest.EachMode(t, func(t *testing.T, flags ...string) {
		const timeout = 7 * time.Second
		server := serveForBursts(t, "redis://"+forgetfulProxy(t, stacktest.Redis(t).Addr(), timeout), flags)
		burst(t, server, 0)
		time.Sleep(timeout + time.Second)
		burst(t, server, 1)
	})
}

// forgetfulProxy drops a connection that has been idle for timeout. The client
// learns of that only when it next sends, as behind a NAT or a network load balancer.
func forgetfulProxy(t *testing.T, upstream string, timeout time.Duration) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", upstream)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for buffer := make([]byte, 32<<10); ; {
			idleSince := time.Now()
			n, err := client.Read(buffer)
			if err != nil || time.Since(idleSince) > timeout {
				return
			}
			_, _ = server.Write(buffer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	return listener.Addr().String()
}

// redisWithTLS starts a Redis that also listens for TLS, at the address that it gives.
func redisWithTLS(t *testing.T, settings ...string) (*stack.Redis, string) {
	t.Helper()
	path, port := filepath.Join(t.TempDir(), "redis.pem"), stacktest.Port(t)
	certificate := testCertificate()
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return stacktest.Redis(t, append(settings, "tls-port "+strconv.Itoa(port.Number), "tls-auth-clients no",
		"tls-cert-file "+path, "tls-key-file "+path)...), port.Addr()
}

func testCertificate() tls.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS.Certificates[0]
}

// serveForBursts starts a server that refuses a write whose lock fails, so that none is hidden.
func serveForBursts(t *testing.T, redisURL string, flags []string) *apptest.Server {
	stores := apptest.Stores{DatabaseURL: stacktest.Database(t), RedisURL: redisURL}
	return apptest.Serve(t, stores, append(flags, "--auto-create", "--without-redis=refuse", "--view-window=1h", "--lock-wait=30s")...)
}

// burst uses scripts, the lock and plain commands on many connections at once. Each request must succeed.
func burst(t *testing.T, server *apptest.Server, round int) {
	apptest.Concurrently(12, 12, func(i int) bool {
		member, own := strconv.Itoa(round*100+i), apptest.Board(strconv.Itoa(i))
		steps := []func(){
			func() { search(server.Client).Expect(http.StatusOK) },
			func() { assert.True(t, server.Like(own, member).Changed) },
			func() { assert.True(t, server.As(member).View(own).Counted) },
			func() { server.Do(http.MethodDelete, "/api/v1/members/nobody", nil).Expect(http.StatusNoContent) },
		}
		for j := range steps {
			steps[(i+j)%len(steps)]()
		}
		return true
	})
}
