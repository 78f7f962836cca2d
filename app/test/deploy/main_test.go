//go:build deploy

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

const (
	root    = "../../.."
	shipped = root + "/docs/deploy"
	poll    = 50 * time.Millisecond
)

func TestMain(m *testing.M) { os.Exit(apptest.Run(m)) }

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// save writes a file in a folder of its own, and gives its path.
func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// adapted gives a shipped file in which the first text of each pair, which must be there, is replaced by the second.
func adapted(t *testing.T, name string, pairs ...string) string {
	t.Helper()
	text := read(t, shipped, name)
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// output runs a command that must succeed, and gives its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s:\n%s%s", cmd, stdout, &stderr)
	return string(stdout)
}

// failure runs a command that must fail, and gives all that it printed.
func failure(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	printed, err := cmd.CombinedOutput()
	require.Error(t, err, "%s:\n%s", cmd, printed)
	return string(printed)
}

// A misspelt variable would be ignored, and no tool for these files can know that.
func TestEveryVariableInTheFilesIsAFlagOfServe(t *testing.T) {
	t.Parallel()
	help := apptest.Command(t, "serve", "--help").Stdout
	for _, name := range []string{"Dockerfile", "compose.yaml", "kubernetes.yaml", "likelock.service"} {
		variables := regexp.MustCompile(`LIKELOCK_\w+`).FindAllString(read(t, shipped, name), -1)
		assert.NotEmpty(t, variables, name)
		for _, variable := range variables {
			assert.Contains(t, help, "($"+strings.TrimSuffix(variable, "_FILE")+")", name)
		}
	}
}
