//go:build slow

package reactions_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// blocks gives the code blocks in one language of a page of the manual.
func blocks(t *testing.T, page, language string) (code []string) {
	text, err := os.ReadFile("../../../../" + page)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		code = append(code, match[1])
	}
	return code
}

// runAsTyped runs a script against server, and checks that what it prints ends with its comment lines.
func runAsTyped(t *testing.T, server *apptest.Server, script string) {
	var promised []string
	for _, match := range regexp.MustCompile(`(?m)^# (.*)`).FindAllStringSubmatch(script, -1) {
		promised = append(promised, match[1])
	}
	require.NotEmpty(t, promised)
	shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", strings.ReplaceAll(script, "http://127.0.0.1:8080", server.URL))
	shell.Env, shell.Stderr = append(os.Environ(), "no_proxy=*"), t.Output()
	printed, err := shell.Output()
	require.NoError(t, err, "this test needs curl and jq; make test-all installs them")
	// A reply has no line break at its end.
	assert.Regexp(t, regexp.QuoteMeta(strings.Join(promised, ""))+"$", strings.ReplaceAll(string(printed), "\n", ""))
}

func TestTheReadmesCurlLinesWorkAsTyped(t *testing.T) {
	t.Parallel()
	code := blocks(t, "README.md", "sh")
	curls := slices.IndexFunc(code, func(block string) bool { return strings.HasPrefix(block, "curl") })
	require.NotEqual(t, -1, curls)
	runAsTyped(t, apptest.Serve(t, apptest.NewStores(t), "--api-key=dev"), code[curls])
}

func TestEachRecipeWorksAsTyped(t *testing.T) {
	t.Parallel()
	stores := apptest.NewStores(t)
	runAsTyped(t, apptest.Serve(t, stores, "--api-key=dev"), strings.Join(blocks(t, "docs/reactions.md", "sh"), ""))

	db := stores.DB(t)
	db.MustExec(`CREATE TABLE replies (id bigint PRIMARY KEY, title text); INSERT INTO replies VALUES (5, 'Use a lock'), (6, 'Unknown')`)
	type row struct {
		Title string
		Score int
	}
	var rows []row
	require.NoError(t, db.Select(&rows, blocks(t, "docs/reactions.md", "sql")[0]))
	assert.Equal(t, []row{{"Use a lock", 1}}, rows)
}
