// Package floodtest opens many connections to a test's own server, and leaves
// their requests unfinished. It is not for other programs to import.
package floodtest

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// TinyHeaders is the start of a request with n headers of a few bytes each.
func TinyHeaders(n int) string {
	var text strings.Builder
	text.WriteString("GET /healthz HTTP/1.1\r\nHost: test\r\n")
	for i := range n {
		text.WriteString(strconv.FormatInt(int64(i), 36) + ":\r\n")
	}
	return text.String()
}

// LongHeader is the start of a request whose one header has this many bytes so far.
func LongHeader(size int) string {
	return "GET /healthz HTTP/1.1\r\nHost: test\r\nX-Padding: " + strings.Repeat("x", size)
}

// ShortBody is a search by the API key that lacks the last byte of a body of this size.
func ShortBody(size int) string {
	return fmt.Sprintf("POST /api/v1/searches HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		apptest.APIKey, size, strings.Repeat(" ", size-1))
}

// Hold opens n connections and sends text on each, which may be empty. They stay open
// until the server closes them or the test ends. Any goroutine may call it.
func Hold(tb testing.TB, server *apptest.Server, n int, text string) []net.Conn {
	tb.Helper()
	addr, err := netip.ParseAddrPort(strings.TrimPrefix(server.URL, "http://"))
	if err != nil || !addr.Addr().IsLoopback() {
		tb.Errorf("load goes to loopback only, not to %s", server.URL)
		return nil
	}
	payload := []byte(text)
	return apptest.Concurrently(n, min(n, 16), func(int) net.Conn {
		conn, err := net.DialTimeout("tcp", addr.String(), apptest.Patience)
		if !assert.NoError(tb, err) {
			return nil
		}
		tb.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(apptest.Patience))
		_, _ = conn.Write(payload) // The server may refuse it half way.
		return conn
	})
}

// WithFileLimit gives a binary that may have only this many files open.
func WithFileLimit(tb testing.TB, binary apptest.Binary, files int) apptest.Binary {
	tb.Helper()
	return WithLimit(tb, binary, 'n', files)
}

// WithLimit gives a binary that runs under one more limit. option is that of the shell's ulimit.
func WithLimit(tb testing.TB, binary apptest.Binary, option rune, value int) apptest.Binary {
	tb.Helper()
	script := filepath.Join(tb.TempDir(), "likelock")
	text := fmt.Sprintf("#!/bin/sh\nulimit -%c %d && exec '%s' \"$@\"\n", option, value, binary.Path)
	// A process that another test forks meanwhile would inherit the open file, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(tb, os.WriteFile(script, []byte(text), 0o700))
	binary.Path = script
	return binary
}

// PeakMemory is the most memory that the server has had resident, in MiB. It needs Linux.
func PeakMemory(tb testing.TB, server *apptest.Server) int {
	tb.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID()))
	require.NoError(tb, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(rest, &kib)
	require.NoError(tb, err)
	return kib >> 10
}
