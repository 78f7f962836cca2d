//go:build slow

package access_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// The first run downloads the generator, whose version is in testdata/client/go.mod.
func TestAClientGeneratedFromTheOpenAPIDocumentLikesAPost(t *testing.T) {
	t.Parallel()
	server, dir := apptest.Serve(t, apptest.NewStores(t)), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/client")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "openapi.yaml"), server.Get("/openapi.yaml").Expect(200).Body, 0o600))
	runGo := func(args ...string) string {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		output, err := cmd.Output()
		require.NoError(t, err, "go %s:\n%s", args, &stderr)
		return string(output)
	}

	runGo("tool", "oapi-codegen", "-generate", "types,client", "-package", "main", "-o", "client.go", "openapi.yaml")
	assert.Equal(t, "created news/15\ncomment on news/15\nliked true 1\ncounted 1\nrefused board_not_found\nvoted 1 [up]\nviewed 1\n",
		runGo("run", ".", server.URL, apptest.APIKey))
	assert.True(t, server.Liked(apptest.Board("news/15"), "ann").Liked)
}
