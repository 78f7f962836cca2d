package redisx

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
)

// A rare branch of a script would escape the tests that run under the documented user.
func TestEveryCommandInAScriptIsListedAsANeed(t *testing.T) {
	t.Parallel()
	for pattern, listed := range map[string]string{
		"../../../lock/script.lua": needs[Locks] + " " + needs[WakeUps], "../copy_*.go": needs[Buffer], "../search_*.go": needs[Searches],
		"../limit_rate.go": needs[RateLimit], "../limit_window.go": needs[Windows],
	} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files, pattern)
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, call := range regexp.MustCompile(`redis\.p?call\('(\w+)'`).FindAllStringSubmatch(string(source), -1) {
				assert.Contains(t, strings.Fields(listed), call[1], "%s: add it to needs, and to docs/redis.md", file)
			}
		}
	}
}

func TestEachDocumentedCommandIsMissedByTheFeaturesThatNeedIt(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/redis.md")
	require.NoError(t, err)
	line := regexp.MustCompile(`ACL SETUSER likelock on .*`).FindString(string(manual))
	server := stacktest.Redis(t, "user"+strings.TrimPrefix(line, "ACL SETUSER"))
	admin := stacktest.RedisClient(t, server)
	client, err := Open("redis://likelock:password@"+server.Addr(), "likelock")
	require.NoError(t, err)
	defer client.Close()
	lacksAfter := func(rules ...string) map[Feature]string {
		require.NoError(t, admin.ACLSetUser(t.Context(), "likelock", rules...).Err())
		lacks, err := client.Lacks(t.Context())
		require.NoError(t, err)
		return lacks
	}

	for _, rule := range regexp.MustCompile(`\+(\w+)`).FindAllStringSubmatch(line, -1) {
		command := strings.ToUpper(rule[1])
		lacks := lacksAfter("-" + command)
		assert.Equal(t, command == "PING", len(lacks) == 0, command)
		for feature, commands := range needs {
			if slices.Contains(strings.Fields(commands), command) {
				assert.Contains(t, lacks[feature], "the command "+command, feature)
			} else if command != "SET" { // The test of keys uses it.
				assert.Empty(t, lacks[feature], command)
			}
		}
		require.Empty(t, lacksAfter("+"+command))
	}
	assert.Equal(t, map[Feature]string{Searches: "access to keys such as likelock:{searches}:*"},
		lacksAfter("resetkeys", "~likelock:[^{]*", "~likelock:{s[0-9]*"))
}
