//go:build slow

package changes_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestTheManualsExampleTellsTheAuthorByPollingAndByWebhook(t *testing.T) {
	t.Parallel()
	const page = "docs/changes.md"
	dir, addr := t.TempDir(), stacktest.Port(t).Addr()
	source := filepath.Join(dir, "main.go")
	require.NoError(t, os.WriteFile(source, []byte(strings.ReplaceAll(apptest.CodeBlocks(t, page, "go")[0], "127.0.0.1:9000", addr)), 0o600))
	example := apptest.Binary{Path: filepath.Join(dir, "example"), Env: []string{"LIKELOCK_WEBHOOK_SECRET=" + secret}}
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", example.Path, source).CombinedOutput()
	require.NoError(t, err, string(output))
	receiver := example.Start(t)

	binary := apptest.Build(t)
	binary.Env = example.Env
	binary.Serve(t, apptest.NewStores(t), "--api-key=dev", "--webhook-url=http://"+addr+"/likelock").RunAsTyped(apptest.CodeBlocks(t, page, "sh")[0])
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, "Tell ann: bob liked board 15\n", receiver.Stdout())
	}, apptest.Patience, poll)
}
