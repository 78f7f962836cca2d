//go:build slow

package connection_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// Not parallel: its goroutines would starve the other tests.
func TestOneTargetHasFiveThousandWaitingWritesAtMost(t *testing.T) {
	const limit, excess = 5000, 10
	stores := apptest.NewStores(t)
	server := apptest.Serve(t, stores, "--lock-wait=2m")
	held, free := server.Create(apptest.Board("held")), server.Create(apptest.Board("free"))
	release := apptest.HoldLock(t, stores, held)

	// Bare sockets: a client's pool would take three goroutines for each.
	replies := make(chan string, limit+excess)
	for i := range limit + excess {
		conn, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		require.NoError(t, conn.SetDeadline(time.Now().Add(2*apptest.Patience)))
		_, err = fmt.Fprintf(conn, "PUT %s?member_id=%d HTTP/1.1\r\nHost: likelock\r\nAuthorization: Bearer %s\r\n\r\n",
			held.Path("/like"), i, apptest.APIKey)
		require.NoError(t, err)
		go func() { replies <- readReply(conn) }()
	}

	for range excess {
		require.Regexp(t, `^503 .*"overloaded"`, <-replies)
	}
	assert.True(t, server.Like(free, "ann").Changed, "another target still has room")
	release()
	for range limit {
		require.Regexp(t, `^200 `, <-replies)
	}
	assert.Equal(t, limit, server.Read(held).LikeCount)
}

func readReply(conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body), " ", err)
}
