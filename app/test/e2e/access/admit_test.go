//go:build slow

package access_test

import (
	"bufio"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/floodtest"
)

// statusWithoutBody sends the head of a request, but none of the body that it announces.
// Only a server that answers before it reads the body gives the status of a refusal.
func statusWithoutBody(t *testing.T, server *apptest.Server, request, credential string) int {
	t.Helper()
	head := request + " HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nContent-Length: 4000\r\n"
	if credential != "" {
		head += "Authorization: Bearer " + credential + "\r\n"
	}
	reply, err := http.ReadResponse(bufio.NewReader(floodtest.Hold(t, server, 1, head+"\r\n")[0]), nil)
	require.NoError(t, err)
	defer reply.Body.Close()
	return reply.StatusCode
}

func TestACallerWhoMayDoNothingIsRefusedBeforeTheBodyIsRead(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--jwt-secret", secret, "--public=reads")
	for _, request := range []string{"POST /api/v1/batch", "POST /api/v1/searches", "PUT /api/v1/targets/board/1", "PUT /api/v1/kinds/a"} {
		assert.Equal(t, http.StatusUnauthorized, statusWithoutBody(t, server, request, ""), request)
		assert.Equal(t, http.StatusUnauthorized, statusWithoutBody(t, server, request, "a wrong key"), request)
		assert.Equal(t, http.StatusContinue, statusWithoutBody(t, server, request, apptest.APIKey), request)
	}
	assert.Equal(t, http.StatusForbidden, statusWithoutBody(t, server, "PUT /api/v1/kinds/a", token(t, nil)))
}

func TestABatchIsNotReadOnceItsCallersAllowanceIsSpent(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--public=views", "--view-rate-limit=2/1h")
	assert.Equal(t, http.StatusContinue, statusWithoutBody(t, server, "POST /api/v1/batch", ""))
	for range 2 {
		server.Anonymous().Do("POST", "/api/v1/batch", "not JSON").Problem(400, "invalid_request")
	}
	assert.Equal(t, http.StatusTooManyRequests, statusWithoutBody(t, server, "POST /api/v1/batch", ""))
}

func TestAListThatMakesNoUseOfAMemberRefusesTheParameter(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t))
	server.Create(apptest.Board("1"))
	server.Do("PUT", "/api/v1/changes", `{"retention":"1d"}`).Expect(204)
	for _, list := range []string{
		"changes", "bans", "kinds", "rankings/targets", "targets/board/1/stats", "targets/board/1/reactions/like",
		"searches/blocked-words",
	} {
		assert.Contains(t, server.Get("/api/v1/"+list+"?member_id=ann").Problem(400, "invalid_request").Detail, "member_id", list)
		server.As("ann").Get("/api/v1/" + list).Expect(200)
	}
	for _, list := range []string{"targets/board", "members/ann/reactions", "boards", "boards/1/likes"} {
		server.Get("/api/v1/" + list + "?member_id=ann").Expect(200)
	}
}
