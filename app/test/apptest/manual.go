package apptest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// CodeBlocks gives the code in one language of a page of the manual, whose path is from the module's root.
func CodeBlocks(tb testing.TB, page, language string) (code []string) {
	tb.Helper()
	root, err := moduleRoot()
	require.NoError(tb, err)
	text, err := os.ReadFile(filepath.Join(root, page))
	require.NoError(tb, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		code = append(code, match[1])
	}
	return code
}

// RunAsTyped runs a script of the manual against the server, in an empty folder. It
// checks that what the script prints ends with its comment lines.
func (c Client) RunAsTyped(script string) {
	c.tb.Helper()
	var promised []string
	for _, match := range regexp.MustCompile(`(?m)^# (.*)`).FindAllStringSubmatch(script, -1) {
		promised = append(promised, match[1])
	}
	require.NotEmpty(c.tb, promised)
	shell := exec.CommandContext(c.tb.Context(), "bash", "-euo", "pipefail", "-c", strings.ReplaceAll(script, "http://127.0.0.1:8080", c.URL))
	shell.Dir, shell.Env, shell.Stderr = c.tb.TempDir(), append(os.Environ(), "no_proxy=*"), c.tb.Output()
	printed, err := shell.Output()
	require.NoError(c.tb, err, "this test needs curl and jq; make test-all installs them")
	// A reply has no line break at its end.
	assert.Regexp(c.tb, regexp.QuoteMeta(strings.Join(promised, ""))+"$", strings.ReplaceAll(string(printed), "\n", ""))
}
