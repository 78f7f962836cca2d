//go:build slow

package dev_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

func TestTheSamplesSuitTheReadmeAndHoldAVotingRing(t *testing.T) {
	t.Parallel()
	dev := start(t, inPrivateHome(t, nil))
	defer dev.Stop()
	api := dev.servers[0]

	t.Log("the README's calls work beside the samples")
	var calls string
	for _, block := range apptest.CodeBlocks(t, "README.md", "sh") {
		if strings.HasPrefix(block, "curl") {
			calls += block
		}
	}
	require.NotEmpty(t, calls)
	printed := runShell(t, strings.ReplaceAll(calls, "http://127.0.0.1:8080", api.URL))
	assert.Contains(t, printed, `"reactions":{"down":0,"up":1},"mine":["up"]`)

	t.Log("guests are on")
	api.Anonymous().Do(http.MethodPost, "/api/v1/guests", nil).Expect(http.StatusCreated)

	type row struct {
		Owner  string
		Member string `json:"member_id"`
	}
	list := func(path string) []row { return apptest.ReadPage[row](api, "/api/v1/"+path, "").Items }
	hottest := func() string { return list("targets/question?sort=hot")[0].Owner }
	require.Equal(t, "max", hottest())

	t.Log("his five keenest voters vote for nobody else, and his question leaves the top without them")
	ring := list("members/max/received/from?limit=5")
	require.Len(t, ring, 5)
	for i, voter := range ring {
		assert.Equal(t, []row{{Member: "max"}}, list("members/"+voter.Member+"/given/to"))
		api.Do(http.MethodPut, fmt.Sprint("/api/v1/voids/", i), map[string]string{"member_id": voter.Member}).Expect(http.StatusCreated)
	}
	assert.Equal(t, "bob", hottest())
	for i := range ring {
		api.Do(http.MethodDelete, fmt.Sprint("/api/v1/voids/", i), nil).Expect(http.StatusNoContent)
	}
	assert.Equal(t, "max", hottest())
}

func runShell(t *testing.T, script string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "bash", "-euc", script)
	shell.Env = append(os.Environ(), "no_proxy=*")
	printed, err := shell.Output()
	require.NoError(t, err)
	return string(printed)
}
