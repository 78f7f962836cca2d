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

// The first run downloads the generators, whose versions are in testdata.
func TestAClientGeneratedFromTheOpenAPIDocumentLikesAPost(t *testing.T) {
	t.Parallel()
	// The last command of each is the client.
	for folder, commands := range map[string][]string{
		"client": {"go tool oapi-codegen -generate types,client -package main -o client.go openapi.yaml", "go run ."},
		"typescript": {
			"npm ci --prefer-offline --ignore-scripts --no-audit --no-fund",
			"node_modules/.bin/openapi-typescript openapi.yaml --output likelock.d.ts",
			"node_modules/.bin/tsc --strict --skipLibCheck --target es2022 --module nodenext main.ts",
			"node main.js",
		},
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			server, dir := apptest.Serve(t, apptest.NewStores(t)), t.TempDir()
			require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/"+folder)))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "openapi.yaml"), server.Get("/openapi.yaml").Expect(200).Body, 0o600))
			commands[len(commands)-1] += " " + server.URL + " " + apptest.APIKey

			var output []byte
			for _, command := range commands {
				var stderr strings.Builder
				args := strings.Fields(command)
				cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
				cmd.Dir, cmd.Stderr = dir, &stderr
				var err error
				output, err = cmd.Output()
				require.NoError(t, err, "%s (make test-all installs npm):\n%s%s", command, output, &stderr)
			}
			assert.Equal(t, "created news/15\ncomment on news/15\nliked true 1\ncounted 1\nrefused board_not_found\nvoted 1 [up]\nviewed 1\n", string(output))
			assert.True(t, server.Liked(apptest.Board("news/15"), "ann").Liked)
		})
	}
}
