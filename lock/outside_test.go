//go:build slow

package lock_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/likelock/likelock"

// manualTest is a test around the manual's advice on testing, which goes in place of SETUP.
const manualTest = `package shop_test

import (
	"crypto/rand"
	"os"
	"testing"

	"github.com/redis/go-redis/v9"

	"` + module + `/lock"
)

SETUP

func TestTwoTestsDoNotShareLocks(t *testing.T) {
	for range 2 {
		if _, ok, err := newLocker(t).TryAcquire(t.Context(), "k"); !ok {
			t.Fatal("no lock:", err)
		}
	}
}
`

func TestANewModuleGetsTheLockFromGitAndRunsEachExample(t *testing.T) {
	r := newFixture(t)
	env := os.Environ()
	run := func(dir string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, env
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\n%s", args, output)
		return strings.TrimSpace(string(output))
	}
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	run("..", "go", "mod", "graph") // Puts every go.mod that the new module needs in the module cache.
	downloads := filepath.Join(run("..", "go", "env", "GOMODCACHE"), "cache", "download")

	// The new module has a cache of its own, and reaches only local files: likelock in the
	// repository made below, and the other modules in the usual cache.
	origin, shop := t.TempDir(), t.TempDir()
	env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOPROXY=file://"+downloads, "GOSUMDB=off", "GOWORK=off",
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -mod=mod", "REDIS_ADDR="+r.server.Addr())
	run(origin, "git", "init", "--bare")
	inCheckout := []string{"git", "--git-dir=" + origin, "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	run("..", append(inCheckout, "add", "--all")...)
	run("..", append(inCheckout, "commit", "--message=Publish the checkout")...)
	run(origin, "git", "tag", "v0.0.1")

	examples := strings.Replace(read("example_test.go"), "package lock_test", "package shop_test", 1)
	setup := regexp.MustCompile(`(?ms)^func newLocker.*?^}`).FindString(read("../docs/lock.md"))
	for name, text := range map[string]string{"example_test.go": examples, "manual_test.go": strings.Replace(manualTest, "SETUP", setup, 1)} {
		require.NoError(t, os.WriteFile(filepath.Join(shop, name), []byte(text), 0o600))
	}
	run(shop, "go", "mod", "init", "example.com/shop")
	run(shop, "go", "get", module+"/lock@v0.0.1")
	output := run(shop, "go", "test", "-v", "-vet=off", "-gcflags=github.com/redis/...=-N -l")

	names := regexp.MustCompile(`(?m)^func ((?:Example|Test)\w*)`).FindAllStringSubmatch(examples+manualTest, -1)
	require.Greater(t, len(names), 10)
	for _, name := range names {
		require.Contains(t, output, "--- PASS: "+name[1]+" ")
	}
	require.NotRegexp(t, `gin-gonic|lib/pq`, read(filepath.Join(shop, "go.mod")), "the lock brings the server's dependencies")
}
