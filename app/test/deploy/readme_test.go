//go:build deploy

package deploy

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestTheReadmesBackendGetsItsFirstLike(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```sh\n(export [^`]*)```.*?```js\n(.*?)```").FindStringSubmatch(read(t, root, "README.md"))
	require.NotNil(t, blocks)
	serve, backend := blocks[1], blocks[2]

	stores, binary := apptest.NewStores(t), apptest.Build(t)
	script := regexp.MustCompile(`'postgres://\S+`).ReplaceAllLiteralString(serve, `"$DATABASE"`)
	script = regexp.MustCompile(`redis://\S+`).ReplaceAllLiteralString(script, `"$REDIS"`)
	script = strings.Replace(script, "bin/likelock", `echo "key=$LIKELOCK_API_KEY."; exec `+binary.Path, 1)
	shell := apptest.Binary{Path: "bash", Env: []string{
		"DATABASE=" + stores.DatabaseURL, "REDIS=" + stores.RedisURL, "LIKELOCK_LISTEN=" + stacktest.Port(t).Addr(),
	}}
	server := shell.Start(t, "-ec", script)

	node := apptest.Binary{Path: "node", Env: []string{"LIKELOCK_API_KEY=" + server.Await(`key=(\w+)\.`)[1], "FORCE_COLOR=0"}}
	result := node.Start(t, "--input-type=module", "--eval",
		`const post = { id: 15 }, user = { id: 7 };`+strings.Replace(backend, "http://127.0.0.1:8080", server.AwaitURL(), 1)).Wait()
	require.Contains(t, result.Stdout, "like_count: 1", result.Stderr)
	assert.Contains(t, backend, "// "+result.Stdout)
}
