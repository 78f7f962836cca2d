//go:build slow

package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func flagFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "value")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFlagsComeFromFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	stores, binary := apptest.NewStores(t), apptest.Build(t)
	binary.Env = []string{
		"LIKELOCK_DATABASE_URL_FILE=" + flagFile(t, stores.DatabaseURL+"\n"),
		"LIKELOCK_REDIS_URL_FILE=" + flagFile(t, stores.RedisURL),
		"LIKELOCK_API_KEY_FILE=" + flagFile(t, "\ufeffold,new\r\n"),
		"LIKELOCK_AUTO_CREATE_FILE=" + flagFile(t, "true\n"),
		"LIKELOCK_LISTEN_FILE=" + flagFile(t, "the flag wins\n"),
		"LIKELOCK_LOCK_WAIT_FILE=",
	}
	client := apptest.NewClient(t, binary.Start(t, "serve", "--listen", stacktest.Port(t).Addr()).AwaitURL())
	assert.Equal(t, 1, client.Bearer("old").Like(apptest.Board("15"), "ann").LikeCount)
	assert.Equal(t, 2, client.Bearer("new").Like(apptest.Board("15"), "bob").LikeCount)
}

func TestABadFlagFileIsAWrongCallThatShowsNoSecret(t *testing.T) {
	t.Parallel()
	const variable = "LIKELOCK_DATABASE_URL"
	url := "postgres://app:s3cr3t@" + stacktest.Port(t).Addr() + "/site"
	for cause, env := range map[string][]string{
		"no such file":       {variable + "_FILE=" + filepath.Join(t.TempDir(), "absent")},
		"is a directory":     {variable + "_FILE=" + t.TempDir()},
		"is empty":           {variable + "_FILE=" + flagFile(t, "\n")},
		"more than one line": {variable + "_FILE=" + flagFile(t, url+"\n"+url+"\n")},
		"larger than 64 KiB": {variable + "_FILE=" + flagFile(t, url+strings.Repeat("x", 64<<10))},
		"are both set":       {variable + "_FILE=" + flagFile(t, url), variable + "=" + url},
	} {
		binary := apptest.Build(t)
		binary.Env = env
		result := binary.Start(t, "migrate").Wait()
		assert.Equal(t, 2, result.Status, cause)
		assert.Regexp(t, variable+"_FILE.*"+cause, result.Stderr)
		assert.NotContains(t, result.Stderr, "s3cr3t")
	}
}

func TestHealthcheckSucceedsOnlyWhileTheServerIsReady(t *testing.T) {
	t.Parallel()
	server := apptest.Serve(t, apptest.NewStores(t), "--shutdown-delay=10m")
	port := server.URL[strings.LastIndex(server.URL, ":"):]
	check := func(listen string) apptest.Result { return apptest.Command(t, "healthcheck", "--listen", listen) }
	for _, host := range []string{"127.0.0.1", "", "0.0.0.0", "[::]"} {
		assert.Equal(t, apptest.Result{}, check(host+port), host)
	}
	assert.Equal(t, 2, check(port[1:]).Status)

	server.Signal(syscall.SIGTERM)
	server.Await("not ready")
	result := check(port)
	assert.Equal(t, 1, result.Status)
	assert.Regexp(t, `is not ready: status 503: this server is about to stop`, result.Stderr)

	server.Kill()
	result = check(port)
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "refused")
}
