//go:build slow

// Package connection_test tries what clients can do with connections, and how a server lets go of them.
package connection_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/floodtest"
)

func TestMain(m *testing.M) { os.Exit(apptest.RunMigrated(m)) }

// nextReply reads one reply from a raw connection.
func nextReply(t *testing.T, conn net.Conn) (status int, body string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// expectService checks that a new client can like a board, and look up 200 ids of the greatest length.
func expectService(t *testing.T, server *apptest.Server) {
	t.Helper()
	client := apptest.NewClient(t, server.URL)
	query := url.Values{}
	for i := range 200 {
		query.Add("board", fmt.Sprintf("%03d%s", i, strings.Repeat("é", 126)))
	}
	board := client.Create(apptest.Board(query.Get("board")))
	assert.True(t, client.Like(board, "ann").Liked)
	assert.Contains(t, string(client.Get("/api/v1/counts?"+query.Encode()).Expect(200).Body), `"like_count":1`)
}

func TestTooManyHeadersAreRefusedBeforeTheyEnd(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	for _, conn := range floodtest.Hold(t, server, 200, floodtest.TinyHeaders(33_000)) {
		status, body := nextReply(t, conn)
		require.Equal(t, 413, status)
		require.Contains(t, body, "at most 200 headers")
	}
	expectService(t, server)
	server.Await(`level=WARN msg="closed a connection at a limit" limit=headers`)
	t.Log("peak MiB:", floodtest.PeakMemory(t, server))
}

func TestAQueryMayHave1000Parameters(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	path := "/api/v1/counts?board=1" + strings.Repeat("&x", 999)
	server.Get(path).Expect(200)
	assert.Contains(t, server.Get(path+"&x").Problem(400, "invalid_request").Detail, "1000 parameters")
}

func TestUnfinishedRequestsShareALimitedMemory(t *testing.T) {
	t.Parallel()
	for name, flood := range map[string]struct {
		connections int
		text        string
	}{
		"heads":  {200, floodtest.LongHeader(250 << 10)},
		"bodies": {700, floodtest.ShortBody(64 << 10)},
	} {
		t.Run(name, func(t *testing.T) {
			server := apptest.Serve(t, apptest.NewStores(t))
			oldest := floodtest.Hold(t, server, 1, flood.text)[0]
			server.Get("/readyz").Expect(200)
			floodtest.Hold(t, server, flood.connections, flood.text)

			status, body := nextReply(t, oldest)
			assert.Equal(t, 503, status)
			assert.Contains(t, body, `"code":"overloaded"`)
			assert.Contains(t, body, "32 MiB")
			expectService(t, server)
			t.Log("peak MiB:", floodtest.PeakMemory(t, server))
		})
	}
}

func TestMoreConnectionsThanFilesShutNobodyOut(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"silent": "",
		"idle":   floodtest.TinyHeaders(0) + "\r\n",
		"slow":   floodtest.ShortBody(10),
	} {
		t.Run(name, func(t *testing.T) {
			server := floodtest.WithFileLimit(t, apptest.Build(t), 1024).Serve(t, apptest.NewStores(t))
			floodtest.Hold(t, server, 1100, text)
			expectService(t, server)
			require.NotContains(t, server.Stderr(), "too many open files")
			server.Await(`level=WARN msg="closed a connection at a limit" limit=connections`)
		})
	}
}

func TestTheTimeOfASlowBodyIsNotTakenFromTheLockWait(t *testing.T) {
	t.Parallel()
	const wait = time.Second
	server := apptest.Serve(t, apptest.NewStores(t), "--lock-wait="+wait.String())
	head := fmt.Sprintf("PUT %s HTTP/1.1\r\nHost: likelock\r\nAuthorization: Bearer %s\r\nX-Member-ID: ann\r\nContent-Length: 2\r\n\r\n",
		server.Create(apptest.Board("15")).Path("/like"), apptest.APIKey)
	conn := floodtest.Hold(t, server, 1, head+"{")[0]
	time.Sleep(wait * 3 / 2)
	_, err := io.WriteString(conn, "}")
	require.NoError(t, err)

	status, body := nextReply(t, conn)
	assert.Equal(t, 200, status, body)
}
