//go:build slow

package fair_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// openStream asks for a stream of n boards, whose ids start with prefix. It stays open until the test ends.
func openStream(t *testing.T, c apptest.Client, prefix string, n int) (status int, body io.Reader) {
	t.Helper()
	var query strings.Builder
	for i := range n {
		fmt.Fprintf(&query, "&board=%s-%d", prefix, i)
	}
	response, err := c.Open(t.Context(), "GET", "/api/v1/events?"+query.String(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, response.Body
}

func TestFiftyGreedyTokensLeaveRoomForOtherCallersStreams(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret="+apptest.JWTSecret, "--public=reads")
	statuses := map[int]int{}
	for member := range 50 {
		greedy := server.Bearer(apptest.Token(t, strconv.Itoa(member), time.Hour))
		for stream := range 10 {
			status, _ := openStream(t, greedy, fmt.Sprint(member, "-", stream), 200)
			statuses[status]++
		}
	}
	assert.Equal(t, 500, statuses[http.StatusOK]+statuses[http.StatusTooManyRequests], statuses)

	for name, caller := range map[string]apptest.Client{
		"token": server.Bearer(apptest.Token(t, "ann", time.Hour)), "anonymous": server.Anonymous(), "backend": server.Client,
	} {
		status, _ := openStream(t, caller, name, 200)
		assert.Equal(t, http.StatusOK, status, name)
	}
}
