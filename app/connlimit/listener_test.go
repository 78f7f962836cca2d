package connlimit

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const patience = time.Minute

// site is a limited server. It echoes the length of each body, but /work first
// waits for release, and /stream starts a reply that lasts until the client goes.
type site struct {
	*Listener
	working, release chan struct{}
}

func serve(t *testing.T, config Config) site {
	s := site{working: make(chan struct{}, 100), release: make(chan struct{})}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/work":
			s.working <- struct{}{}
			<-s.release
		case "/stream":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
		fmt.Fprint(w, n)
	})}
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.Listener = New(socket, server, config, slog.New(slog.DiscardHandler))
	go func() { _ = server.Serve(s.Listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		assert.Eventually(t, func() bool { return s.Open() == 0 && s.memory.Load() == 0 }, patience, time.Millisecond, "something is still counted")
	})
	return s
}

type client struct {
	net.Conn
	replies *bufio.Reader
}

func (s site) send(t require.TestingT, text string) client {
	conn, err := net.Dial("tcp", s.Addr().String())
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return client{conn, bufio.NewReader(conn)}
}

// reply is the next reply's status and body. For a stream it is the status alone.
func (c client) reply(t require.TestingT) string {
	response, err := http.ReadResponse(c.replies, nil) //nolint:bodyclose // Closing a stream would wait for its end.
	require.NoError(t, err)
	body := make([]byte, max(0, response.ContentLength))
	_, err = io.ReadFull(response.Body, body)
	require.NoError(t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

func get(path string, padding int) string {
	return "GET " + path + " HTTP/1.1\r\nHost: test\r\nPadding: " + strings.Repeat("x", padding) + "\r\n\r\n"
}

func TestHeadersAreCountedExactlyWhateverCameBefore(t *testing.T) {
	s := serve(t, Config{MaxConnections: 1000, MaxMemory: 32 << 20})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want []string
		for range rapid.IntRange(1, 4).Draw(t, "requests") {
			headers := rapid.SampledFrom([]int{2, MaxHeaders, MaxHeaders + 1}).Draw(t, "headers")
			end := rapid.SampledFrom([]string{"\r\n", "\n"}).Draw(t, "line end")
			body := strings.Repeat(rapid.SampledFrom([]string{"x", "x\n", "\r\n"}).Draw(t, "text"), rapid.IntRange(0, 3000).Draw(t, "size"))
			text += "POST / HTTP/1.1" + end + "Host: test" + end + strings.Repeat("a:"+end, headers-2)
			if body != "" && rapid.Bool().Draw(t, "chunked") {
				text += fmt.Sprintf("Transfer-Encoding: chunked%s%s%x\r\n%s\r\n0\r\n\r\n", end, end, len(body), body)
			} else {
				text += fmt.Sprintf("Content-Length: %d%s%s%s", len(body), end, end, body)
			}
			if headers > MaxHeaders {
				want = append(want, `^413 .*"too_large"`)
				break
			}
			want = append(want, fmt.Sprintf("^200 %d$", len(body)))
		}
		c := s.send(t, text)
		defer c.Close()
		for _, pattern := range want {
			require.Regexp(t, pattern, c.reply(t))
		}
	})
}

func TestRequestsAtWorkKeepTheirMemoryAndSmallOnesNeedNone(t *testing.T) {
	s := serve(t, Config{MaxConnections: 100, MaxMemory: 100 << 10, MaxParameters: 1000})
	working := s.send(t, get("/work", 100<<10))
	<-s.working

	assert.Regexp(t, `^503 .*"overloaded"`, s.send(t, get("/", 50<<10)).reply(t))
	assert.Regexp(t, `^503 `, s.send(t, get("/?"+strings.Repeat("&", 500), 0)).reply(t))
	assert.Equal(t, "200 0", s.send(t, get("/", 7<<10)).reply(t))
	close(s.release)
	assert.Equal(t, "200 0", working.reply(t))
	require.Eventually(t, func() bool { return s.memory.Load() == 0 }, patience, time.Millisecond)
	assert.Equal(t, "200 0", s.send(t, get("/", 50<<10)).reply(t))
}

func TestANewConnectionWaitsWhileAllAreAtWork(t *testing.T) {
	s := serve(t, Config{MaxConnections: 1})
	working := s.send(t, get("/work", 0))
	<-s.working
	next := s.send(t, get("/work", 0))
	assert.Never(t, func() bool { return len(s.working) > 0 }, 2*grace, grace/10)
	close(s.release)
	assert.Equal(t, "200 0", working.reply(t))
	assert.Equal(t, "200 0", next.reply(t))
}

func TestStreamsGiveWayOnlyBeyondThreeQuartersOfALimit(t *testing.T) {
	for limit, config := range map[Limit]Config{
		Connections: {MaxConnections: 4, MaxMemory: 1 << 20},
		Memory:      {MaxConnections: 100, MaxMemory: 450 << 10},
	} {
		t.Run(string(limit), func(t *testing.T) {
			s := serve(t, config)
			stream := func() client {
				c := s.send(t, get("/stream", 108<<10))
				t.Cleanup(func() { _ = c.Close() }) // This also keeps the collector from closing it.
				require.Equal(t, "200 ", c.reply(t))
				return c
			}
			oldest, _, _ := stream(), stream(), stream()
			slow := s.send(t, strings.TrimSuffix(get("/", 108<<10), "\r\n"))
			require.Eventually(t, func() bool { return s.memory.Load() > 400<<10 }, patience, time.Millisecond)
			time.Sleep(grace)

			stream()
			assert.Regexp(t, `^503 `, slow.reply(t), "the slow client goes first, though the streams are older")
			assert.Equal(t, "200 0", s.send(t, get("/", 108<<10)).reply(t))
			_, err := oldest.replies.ReadByte()
			assert.ErrorIs(t, err, io.EOF)
		})
	}
}
